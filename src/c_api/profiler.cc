#include "runtime/profiler/profiler.h"

#include "c_api/boundary.h"
#include "mxnet/c_api.h"
#include "runtime/profiler/text.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

/// A domain, a span or a counter.
struct Tracked {
  std::string category;
  std::string name;
  /// A counter's value, or when a span started.
  std::atomic<double> number = 0;
};

void require_worker(int server) {
  require(server == 0, "mxrt has no parameter servers to profile");
}

void set_counter(const Tracked& counter) {
  profiler::add_counter(counter.category, counter.name, counter.number);
}

}  // namespace

int MXSetProfilerConfig(int count, const char* const* keys, const char* const* values) {
  return guard(NEEDS(), [&] {
    profiler::configure(profiler::parse_options(settings(count, keys, values)));
  });
}

int MXSetProcessProfilerConfig(int count, const char* const* keys, const char* const* values,
                               KVStoreHandle /*store*/) {
  return MXSetProfilerConfig(count, keys, values);
}

int MXSetProfilerState(int running) { return MXSetProcessProfilerState(running, 0, nullptr); }

int MXSetProcessProfilerState(int running, int server, KVStoreHandle /*store*/) {
  return guard(NEEDS(), [&] {
    require_worker(server);
    profiler::set_running(running != 0);
  });
}

int MXProfilePause(int paused) { return MXProcessProfilePause(paused, 0, nullptr); }

int MXProcessProfilePause(int paused, int server, KVStoreHandle /*store*/) {
  return guard(NEEDS(), [&] {
    require_worker(server);
    profiler::set_paused(paused != 0);
  });
}

int MXDumpProfile(int finished) { return MXDumpProcessProfile(finished, 0, nullptr); }

int MXDumpProcessProfile(int finished, int server, KVStoreHandle /*store*/) {
  return guard(NEEDS(), [&] {
    require_worker(server);
    profiler::dump(finished != 0);
  });
}

int MXAggregateProfileStatsPrint(const char** text, int reset) {
  return MXAggregateProfileStatsPrintEx(text, reset, 0, 0, 0);
}

int MXAggregateProfileStatsPrintEx(const char** text, int reset, int as_json, int order,
                                   int ascending) {
  thread_local LentTexts lent;
  return guard(NEEDS(text), [&] {
    *text = lent.keep_one(profiler::summary(reset != 0, as_json != 0, order, ascending != 0));
  });
}

int MXProfileCreateDomain(const char* name, ProfileHandle* result) {
  return guard(NEEDS(name, result), [&] { *result = new Tracked{"", name}; });
}

int MXProfileCreateTask(ProfileHandle domain, const char* name, ProfileHandle* result) {
  return guard(NEEDS(domain, name, result),
               [&] { *result = new Tracked{behind<Tracked>(domain).name, name}; });
}

int MXProfileCreateFrame(ProfileHandle domain, const char* name, ProfileHandle* result) {
  return MXProfileCreateTask(domain, name, result);
}

int MXProfileCreateCounter(ProfileHandle domain, const char* name, ProfileHandle* result) {
  return MXProfileCreateTask(domain, name, result);
}

int MXProfileCreateEvent(const char* name, ProfileHandle* result) {
  return guard(NEEDS(name, result), [&] { *result = new Tracked{"event", name}; });
}

int MXProfileDestroyHandle(ProfileHandle entry) { return release<Tracked>(entry); }

int MXProfileDurationStart(ProfileHandle span) {
  return guard(NEEDS(span), [&] { behind<Tracked>(span).number = profiler::now(); });
}

int MXProfileDurationStop(ProfileHandle span) {
  return guard(NEEDS(span), [&] {
    auto& [category, name, start] = behind<Tracked>(span);
    require(start != 0, "'", name, "' has not been started");
    profiler::add_span(category, name, start.exchange(0));
  });
}

int MXProfileSetCounter(ProfileHandle counter, uint64_t value) {
  return guard(NEEDS(counter), [&] {
    behind<Tracked>(counter).number = static_cast<double>(value);
    set_counter(behind<Tracked>(counter));
  });
}

int MXProfileAdjustCounter(ProfileHandle counter, int64_t change) {
  return guard(NEEDS(counter), [&] {
    behind<Tracked>(counter).number += static_cast<double>(change);
    set_counter(behind<Tracked>(counter));
  });
}

int MXProfileSetMarker(ProfileHandle domain, const char* name, const char* scope) {
  return guard(NEEDS(domain, name, scope), [&] {
    const std::string_view word = scope;
    const bool wide = word == "global" || word == "process";
    require(wide || word == "thread" || word == "task" || word == "marker", "there is no scope '",
            word, "'");
    profiler::add_marker(behind<Tracked>(domain).name, name, wide ? word[0] : 't');
  });
}

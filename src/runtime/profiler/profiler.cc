#include "runtime/profiler/profiler.h"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "backend/cpu/backend.h"
#include "base/fork.h"
#include "runtime/call/state.h"

namespace mxrt::profiler {

std::atomic<bool> active = false;

namespace {

struct Event {
  std::string category;
  std::string name;
  char phase;  // Chrome's: X for a span, C for a counter, i for a marker
  double start;
  double value;  // a span's length, or a marker's scope
  pid_t thread = ::gettid();
};

std::string to_json(const Event& event) {
  nlohmann::json json{{"name", event.name}, {"cat", event.category},
                      {"ts", event.start},  {"ph", std::string(1, event.phase)},
                      {"pid", ::getpid()},  {"tid", event.thread}};
  if (event.phase == 'X') json["dur"] = event.value;
  if (event.phase == 'C') json["args"][event.name] = event.value;
  if (event.phase == 'i') json["s"] = std::string(1, static_cast<char>(event.value));
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// A file that is valid JSON after every addition.
class Trace {
 public:
  void add(const std::string& path, const std::vector<Event>& events) {
    std::error_code missing;
    const bool goes_on = path == path_ && std::filesystem::file_size(path, missing) == size_;
    std::ofstream file(path, goes_on ? std::ios::in | std::ios::out : std::ios::out);
    if (goes_on) {
      file.seekp(-std::ssize(kEnd), std::ios::end);
    } else {
      file << R"({"displayTimeUnit": "ms", "traceEvents": [)" << '\n'
           << R"({"name": "process_name", "ph": "M", "args": {"name": "mxrt"}, "pid": )"
           << std::to_string(::getpid()) << '}';
    }
    for (const Event& event : events) file << ",\n" << to_json(event);
    file << kEnd << std::flush;
    if (!file)
      fail("profiler: cannot write '", path, "': ", std::generic_category().message(errno));
    path_ = path;
    size_ = file.tellp();
  }

 private:
  static constexpr std::string_view kEnd = "\n]}\n";
  std::string path_;
  uintmax_t size_ = 0;
};

struct Profiler {
  std::mutex* mutex = &new_fork_safe_mutex();
  Settings settings;
  bool running = false;
  bool paused = false;
  std::vector<Event> events;
  std::map<std::pair<std::string, std::string>, Statistic> statistics;
  Trace trace;
  double written_at = 0;

  void update() const { active = running && !paused; }
  void write() {
    written_at = now();
    trace.add(settings.filename, events);
    events.clear();
  }
};

Profiler& profiler() {
  static Profiler* const instance = [] {
    auto* made = new Profiler;
    // A child must not write to its parent's file.
    at_fork(ForkStage::kLock, {[] {}, [] {},
                               [made] {
                                 active = made->running = false;
                                 made->events.clear();
                               }});
    return made;
  }();
  return *instance;
}

void add(Event event) {
  if (!is_active()) return;
  Profiler& state = profiler();
  const std::lock_guard lock(*state.mutex);
  if (state.settings.statistics && event.phase != 'i') {
    const Statistic first{event.category, event.name, 0, 0, event.value, event.value};
    Statistic& sums =
        state.statistics.try_emplace({event.category, event.name}, first).first->second;
    ++sums.count;
    sums.total += event.value;
    sums.least = std::min(sums.least, event.value);
    sums.most = std::max(sums.most, event.value);
  }
  state.events.push_back(std::move(event));
  if (!state.settings.continuous || now() - state.written_at < state.settings.period * 1e6) return;
  try {
    state.write();
  } catch (const Error&) {
    // This must not fail the operator that was recorded. The events stay for `dump` to report.
    state.settings.continuous = false;
  }
}

std::string& custom_operator() {
  thread_local std::string name;
  return name;
}

}  // namespace

void configure(Settings settings) {
  require(settings.period > 0, "profiler: dump_period must be positive, not ", settings.period);
  Profiler& state = profiler();
  const std::lock_guard lock(*state.mutex);
  state.settings = std::move(settings);
}

void set_running(bool running) {
  wait_for_all();
  Profiler& state = profiler();
  const std::lock_guard lock(*state.mutex);
  const bool stops = state.running && !running;
  if (running && state.settings.continuous) state.write();
  state.running = running;
  state.paused = false;
  state.update();
  if (stops && state.settings.continuous) state.write();
}

void set_paused(bool paused) {
  wait_for_all();
  Profiler& state = profiler();
  const std::lock_guard lock(*state.mutex);
  state.paused = paused;
  state.update();
}

void dump(bool finished) {
  Profiler& state = profiler();
  const std::lock_guard lock(*state.mutex);
  state.write();
  if (!finished) return;
  state.running = false;
  state.update();
}

double now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(time).count();
}

void add_span(std::string_view category, std::string_view name, double start) {
  const double length = now() - start;
  add({std::string(category), std::string(name), 'X', start, length});
}

void add_counter(std::string_view category, std::string_view name, double value) {
  add({std::string(category), std::string(name), 'C', now(), value});
}

void add_marker(std::string_view category, std::string_view name, char scope) {
  add({std::string(category), std::string(name), 'i', now(), static_cast<double>(scope)});
}

void run_recorded(const compiler::Program& program, std::span<const compiler::Tensor> inputs,
                  std::span<std::byte* const> outputs, const compiler::Arguments& arguments,
                  compiler::Observers observers) {
  const std::string& name = program.names.graph;
  const compiler::Plan& plan = program.plan.value();
  const bool is_graph = name.find("the graph of") != std::string::npos;
  const auto [wanted, memory] = [&] {
    const std::lock_guard lock(*profiler().mutex);
    const Settings& settings = profiler().settings;
    return std::pair{is_graph ? settings.graphs : settings.operators, settings.memory};
  }();
  compiler::Backend& backend = plan.backend();
  std::vector<std::tuple<Event, std::function<double()>, ir::Ids>> kernels;
  const compiler::KernelWrapper time_kernel = [&](std::string_view kind, std::string_view detail,
                                                  const ir::Ids& layers, const auto& run) {
    Event event{"kernel", join_text(kind, detail.empty() ? "" : ": ", detail), 'X', now(), 0};
    kernels.emplace_back(std::move(event), backend.timed(run), layers);
  };
  const double start = now();
  // On a GPU, the time of a single operator is mostly that of waiting for it.
  if (wanted && (is_graph || !backend.is_host())) observers.wrapper = &time_kernel;
  plan.run(inputs, outputs, arguments, observers);
  if (wanted) {
    backend.synchronize();
    const std::string& custom = custom_operator();
    add_span(custom.empty() ? "operator" : "Custom Operator",
             custom.empty() ? name : custom + "::" + name, start);
    double busy_until = 0;
    for (auto& [kernel, length, layers] : kernels) {
      // A GPU starts a kernel once it has been launched and the one before has ended.
      kernel.start = std::max(kernel.start, busy_until);
      kernel.value = length();
      busy_until = kernel.start + kernel.value;
      if (program.names.layers && !layers.empty()) {
        add({program.is_gradient ? "layer gradient" : "layer",
             compiler::list_layers(*program.names.layers, layers), 'X', kernel.start,
             kernel.value});
      }
      add(std::move(kernel));
    }
  }
  if (memory && backend.is_host()) add_counter(kMemory, "Memory: cpu/0", cpu::bytes_in_use());
}

std::string set_custom_operator(std::string name) {
  return std::exchange(custom_operator(), std::move(name));
}

std::vector<Statistic> statistics(bool reset) {
  Profiler& state = profiler();
  const std::lock_guard lock(*state.mutex);
  std::vector<Statistic> all;
  for (const auto& [key, statistic] : state.statistics) all.push_back(statistic);
  if (reset) state.statistics.clear();
  return all;
}

}  // namespace mxrt::profiler

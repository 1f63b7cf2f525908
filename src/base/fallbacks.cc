#include "base/fallbacks.h"

#include <algorithm>

#include "base/fork.h"

namespace mxrt {
namespace {

struct Log {
  std::mutex* mutex = &new_fork_safe_mutex();
  std::vector<Fallback> entries;
};

Log& fallback_log() {
  static auto* const instance = new Log;
  return *instance;
}

}  // namespace

void count_fallback(std::string_view work, std::string_view instead, std::string_view reason) {
  Log& log = fallback_log();
  const std::lock_guard lock(*log.mutex);
  const auto find = [&] {
    return std::ranges::find_if(log.entries, [&](const Fallback& old) {
      return old.work == work && old.instead == instead && old.reason == reason;
    });
  };
  // A library's reasons may hold sizes, and so never repeat.
  constexpr size_t kMostReasons = 200;
  if (log.entries.size() >= kMostReasons && find() == log.entries.end()) reason = "other reasons";
  if (find() == log.entries.end())
    log.entries.push_back({std::string(work), std::string(instead), std::string(reason)});
  ++find()->count;
}

std::vector<Fallback> fallbacks() {
  Log& log = fallback_log();
  const std::lock_guard lock(*log.mutex);
  return log.entries;
}

}  // namespace mxrt

#include "machine/call.h"

#include <cstdio>

#include "machine/context.h"
#include "machine/counters.h"

namespace stand_in {
namespace {

std::mutex machine_mutex;
thread_local std::string latest;

}  // namespace

void remember(const std::string& where, const std::string& why) { latest = where + ": " + why; }

void report(const std::string& where, const std::string& why) {
  count("misuses");
  remember(where, why);
  std::fprintf(stderr, "CUDA stand-in: %s\n", latest.c_str());
}

const std::string& last_report() { return latest; }

std::unique_lock<std::mutex> lock_machine() {
  // First, because a thread that the child lacks may hold the lock.
  require(!forked_after_start(), CUDA_ERROR_NOT_INITIALIZED, "cuInit was called before a fork");
  return std::unique_lock(machine_mutex);
}

}  // namespace stand_in

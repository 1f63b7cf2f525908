#include "backend/transport.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "ops/attribute.h"

namespace mxrt {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

Seconds time_limit() {
  static const Seconds kLimit = [] {
    constexpr const char* kName = "MXRT_COLLECTIVE_TIMEOUT";
    double seconds = 600;
    if (const char* given = std::getenv(kName))
      blaming([&] { ops::assign(&seconds, std::string(given)); }, kName);
    require(seconds > 0, kName, " must be a number of seconds above 0, not ", seconds);
    constexpr double kYear = 3e7;  // a clock can count that far
    return Seconds(std::min(seconds, kYear));
  }();
  return kLimit;
}

void fail_for_time(std::string_view awaited) {
  fail("there was no answer from ", awaited, " within ", time_limit().count(),
       " s. MXRT_COLLECTIVE_TIMEOUT sets that limit.");
}

void poll(const std::function<bool()>& is_done, bool patient) {
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const Seconds waited = std::chrono::steady_clock::now() - start;
    if (!patient && waited > time_limit()) fail_for_time("some other rank");
    // The core may be one that the backward pass is using.
    if (waited < 2ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Seconds>(waited / 64, 2ms));
    }
  }
}

}  // namespace mxrt

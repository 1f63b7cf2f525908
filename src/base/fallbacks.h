#pragma once

// A count of the times that work took a slower way than the usual one, so that a slow run can
// explain itself.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mxrt {

struct Fallback {
  std::string work;
  /// What is done instead.
  std::string instead;
  std::string reason;
  int64_t count = 0;
};

void count_fallback(std::string_view work, std::string_view instead, std::string_view reason);
/// All since the process began, in the order in which they first happened.
std::vector<Fallback> fallbacks();

}  // namespace mxrt

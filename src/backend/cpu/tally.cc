#include "backend/cpu/tally.h"

#include <array>
#include <atomic>

namespace mxrt::cpu {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"winograd", "winograd fallback", "winograd weight gradient", "grouped",
     "grouped weight gradient", "bands", "panel GEMM", "im2col data gradient",
     "im2col weight gradient", "pointwise weight gradient", "recurrence by sequences",
     "recurrence by units", "oneDNN convolution", "oneDNN matmul", "INT8 GEMM", "INT8 depthwise"});
static_assert(kNames.size() == static_cast<size_t>(Tally::kCount));

std::array<std::atomic<int64_t>, kNames.size()> counts;

}  // namespace

void tally(Tally kernel) {
  counts[static_cast<size_t>(kernel)].fetch_add(1, std::memory_order_relaxed);
}

std::map<std::string_view, int64_t> tallies() {
  std::map<std::string_view, int64_t> all;
  for (size_t i = 0; i < kNames.size(); ++i) all[kNames[i]] = counts[i];
  return all;
}

}  // namespace mxrt::cpu

#pragma once

// How often each kernel has run, so that a test can tell which one it has checked.

#include <cstdint>
#include <map>
#include <string_view>

namespace mxrt::cpu {

enum class Tally : uint8_t {
  kWinograd,
  /// Not launches: the parts that Winograd's kernels have left to the direct method.
  kWinogradFallback,
  kWinogradWeightGradient,
  kGrouped,
  kGroupedWeightGradient,
  kBands,
  kPanelGemm,
  kIm2colDataGradient,
  kIm2colWeightGradient,
  kPointwiseWeightGradient,
  kRecurrenceBySequences,
  kRecurrenceByUnits,
  kOneDnnConvolution,
  kOneDnnMatmul,
  kInt8Gemm,
  kInt8Depthwise,
  kCount,
};

void tally(Tally kernel);
/// The counts of this process, by name.
std::map<std::string_view, int64_t> tallies();

}  // namespace mxrt::cpu

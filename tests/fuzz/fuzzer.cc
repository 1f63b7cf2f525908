// libFuzzer's entry to the target that MXRT_FUZZ_TARGET names.

#include <cstdlib>

#include "base/error.h"
#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const kName = std::getenv("MXRT_FUZZ_TARGET");
  static const mxrt::fuzz::Target kTarget = mxrt::fuzz::targets().at(kName != nullptr ? kName : "");
  try {
    kTarget({reinterpret_cast<const char*>(data), size});
  } catch (const mxrt::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}

#pragma once

#include <map>
#include <string>

#include "backend/registry.h"

namespace mxrt::cuda {

struct Binary {
  /// Machine code, or PTX for a GPU newer than NVRTC.
  std::string image;
  /// The symbol of each export.
  std::map<std::string, std::string> symbols;
};

/// Throws with the compiler's log.
Binary compile(const KernelSource& program, int capability);
/// The image of one of our own kernels, from the disk if an earlier process has compiled it.
std::string compile_with_cache(const std::string& source, int capability);
/// How many times this process has run the compiler.
int64_t compilation_count();

}  // namespace mxrt::cuda

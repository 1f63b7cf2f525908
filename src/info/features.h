#pragma once

#include <span>

namespace mxrt {

/// Something that an installation may be able to do, under the name of MXNet's build option.
struct Feature {
  const char* name;
  /// Those of CUDA look for a GPU, which a child that is forked later then cannot use.
  bool (*is_enabled)();
};

std::span<const Feature> features();

}  // namespace mxrt

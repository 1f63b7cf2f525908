#pragma once

#include "base/environment.h"

namespace mxrt::cuda {

/// The environment's switches, as they were at the first use of a GPU.
struct Settings {
  bool tf32 = environment_flag("MXNET_CUDA_ALLOW_TENSOR_CORE", true);
  bool deterministic = environment_flag("MXNET_ENFORCE_DETERMINISM", false);
  bool autotune = environment_flag("MXNET_CUDNN_AUTOTUNE_DEFAULT", true) && !deterministic;
  bool caches_memory = environment_flag("MXRT_MEMORY_CACHE", true);
  bool graphs = environment_flag("MXNET_ENABLE_CUDA_GRAPHS", true) && caches_memory;
};

inline const Settings& settings() {
  static const Settings kSettings;
  return kSettings;
}

}  // namespace mxrt::cuda

#pragma once

#include <cstdlib>
#include <string_view>

namespace mxrt::cuda {

/// The environment's switches, as they were at the first use of a GPU.
struct Settings {
  static bool flag(const char* name, bool usual) {
    const char* given = std::getenv(name);
    if (given == nullptr || *given == '\0') return usual;
    const std::string_view text = given;
    return text != "0" && text != "false" && text != "False";
  }

  bool tf32 = flag("MXNET_CUDA_ALLOW_TENSOR_CORE", true);
  bool deterministic = flag("MXNET_ENFORCE_DETERMINISM", false);
  bool autotune = flag("MXNET_CUDNN_AUTOTUNE_DEFAULT", true) && !deterministic;
  bool caches_memory = flag("MXRT_MEMORY_CACHE", true);
  bool graphs = flag("MXNET_ENABLE_CUDA_GRAPHS", true) && caches_memory;
};

inline const Settings& settings() {
  static const Settings kSettings;
  return kSettings;
}

}  // namespace mxrt::cuda

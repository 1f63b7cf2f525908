#pragma once

#include <array>
#include <mutex>
#include <span>

#include "backend/cuda/nvrtc.h"
#include "backend/cuda/vendor.h"

namespace mxrt::cuda {

struct LaunchShape {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  int shared_bytes;
};

/// A user's CUDA source, compiled for each GPU that it runs on.
class UserModule {
 public:
  /// Compiles for the first GPU, so that a mistake shows at once.
  explicit UserModule(Program program);

  /// Throws if there is no such kernel.
  CUfunction function(int device_id, const std::string& name);

 private:
  struct Loaded {
    CUmodule module;
    std::map<std::string, std::string> symbols;
  };
  const Loaded& loaded_on(int device_id);

  Program program_;
  std::mutex mutex_;
  std::map<int, Loaded> loaded_;
};

/// Enqueues the kernel. Each argument is a pointer to the bytes of its value.
void launch_user_kernel(int device_id, CUfunction function, const LaunchShape& shape,
                        void** arguments);

}  // namespace mxrt::cuda

#pragma once

// What this machine has of CUDA.

#include <string>
#include <vector>

#include "backend/cuda/vendor.h"
#include "base/component.h"

namespace mxrt::cuda {

struct Gpu {
  std::string name;
  int capability;  // 90 for compute capability 9.0
  int64_t bytes;
};

struct Installation {
  Component driver{"driver"};
  std::vector<Gpu> gpus;
  /// The CUDA version that the libraries belong to, or else should. 0 if none would do.
  int major = 0;
  /// The extra of mxrt that has libraries for this driver and these GPUs, and its command.
  std::string extra;
  std::string install_command;
  Component nvrtc{"NVRTC"};
  Component cublas_lt{"cuBLASLt"};
  Component cudnn{"cuDNN"};
  /// Why no GPU can be used, and what to do about it. Empty if they can.
  std::string problem;
};

/// The first call starts the driver, and binds one consistent set of libraries.
const Installation& installation();

/// What to do if cuBLASLt fails to initialize for a product. Empty unless the driver is known to be
/// too old for it.
std::string advice_on_cublas();

/// Binds cuSOLVER, cuFFT or NCCL of the same set. Few programs need them, so they wait until asked
/// for.
const Component& open_optional(Library library);

}  // namespace mxrt::cuda

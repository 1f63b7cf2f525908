#pragma once

// What this machine has of CUDA.

#include <string>
#include <vector>

#include "backend/cuda/vendor.h"
#include "backend/registry.h"

namespace mxrt::cuda {

struct Installation : mxrt::Installation {
  Component nvrtc{"NVRTC"};
  Component cublas_lt{"cuBLASLt"};
  Component cudnn{"cuDNN"};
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

#pragma once

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

/// A heavy step as a plan of its own over lighter primitives, for a library that has failed after
/// the outer plan was made. Its output may share no memory with its inputs.
std::unique_ptr<Kernel> make_decomposition(Device& device, const Step& step);

}  // namespace mxrt::cuda

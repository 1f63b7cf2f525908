#pragma once

#include "backend/cuda/cudnn/plan.h"

namespace mxrt::cuda {

/// The fastest of the plans, timed on random data. One that sums in reduced precision takes part
/// only if its result is as good as the others'. Null if none runs, or if memory is lacking.
CudnnPlan::Pointer race(Device& device, const CudnnPlan::Wishes& wishes,
                        std::vector<CudnnPlan::Pointer> entrants);

}  // namespace mxrt::cuda

#pragma once

#include "backend/cuda/nest.h"

namespace mxrt::cuda {

/// One launch of a generated loop, or its part in a batch's.
struct LoopLaunch {
  CUfunction function;
  Grid grid;
  InlineVector<Long, 64> parameters;
  /// How many such a batched function takes.
  size_t most_loops;
  bool takes_tickets;
};

class GeneratedKernel : public Kernel {
 public:
  explicit GeneratedKernel(Device& device) : device_(&device) {}
  virtual LoopLaunch prepare(const Launch& launch) const = 0;
  /// Not for one that is batched.
  void run(const Launch& launch) const final;

 protected:
  Device* device_;
};

std::unique_ptr<GeneratedKernel> make_generated_loop(Device& device, const Step& step,
                                                     bool batched);

}  // namespace mxrt::cuda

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
  /// It joins the partial results of the launch before it.
  bool is_second = false;
};

class StagedLoop : public Kernel {
 public:
  using Visitor = std::function<void(LoopLaunch&)>;

  explicit StagedLoop(Device& device) : device_(&device) {}
  virtual void visit_launches(const Launch& launch, const Visitor& visit) const = 0;
  /// Not for one that is batched.
  void run(const Launch& launch) const final;

 protected:
  Device* device_;
};

std::unique_ptr<StagedLoop> make_staged_loop(Device& device, const Step& step, bool batched);

}  // namespace mxrt::cuda

#pragma once

#include <limits>

#include "backend/cuda/cudnn/engines.h"
#include "backend/cuda/library_kernel.h"

namespace mxrt::cuda {

/// Operations, ready to run.
class CudnnPlan {
 public:
  using Pointer = std::shared_ptr<const CudnnPlan>;

  struct Wishes {
    /// Its kind, for the count of fallbacks.
    std::string_view work;
    /// Tells the graph from all others.
    std::string name;
    DType dtype;
    int64_t workspace_limit = std::numeric_limits<int64_t>::max();
    /// Allows engines that compile their kernel, which takes about a second at every start.
    bool may_compile = false;
    /// Graphs that name the same family may share such a kernel, if this cuDNN can.
    std::string family{};
    /// The elements of each tensor. The next two need them.
    Ints counts{};
    /// Several plans are timed, and the disk remembers the winner.
    bool tuned = false;
    /// The plan must be shown to pass NaN on.
    bool ends_in_relu = false;
  };

  struct Choice {
    Pointer plan;
    /// Why there is none.
    Objection objection{};
  };

  /// The best plan that suits our settings and has not been given up. The choice is remembered,
  /// since it takes 10 ms or more.
  static Choice find(Device& device, const Wishes& wishes,
                     const std::function<std::vector<Descriptor>()>& describe);

  CudnnPlan(Descriptor plan, Engine engine, std::string graph_name, int64_t place);

  const Engine& engine() const { return engine_; }
  /// Where it stands among those that the heuristics offer.
  int64_t place() const { return place_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  /// The nth address is that of the tensor with id n + 1. All must be aligned.
  void run(Device& device, std::span<std::byte* const> addresses, std::byte* workspace) const;
  bool has_run() const { return has_run_; }
  /// Has `find` pass over it from now on.
  void give_up(Device& device) const;

 private:
  Descriptor plan_;
  Engine engine_;
  std::string graph_name_;
  int64_t place_;
  int64_t workspace_bytes_ = 0;
  mutable bool has_run_ = false;
};

}  // namespace mxrt::cuda

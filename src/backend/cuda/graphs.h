#pragma once

#include <list>

#include "backend/cuda/device.h"
#include "compiler/backend.h"

namespace mxrt::cuda {

/// A plan's CUDA graphs. One is captured when a run comes with the addresses of an earlier one.
class Graphs final : public compiler::GraphCaptures {
 public:
  /// Fewer kernels launch as fast one by one.
  static constexpr size_t kFewestKernels = 8;

  /// Under the device lock.
  void run(Device& device, const compiler::Execution& execution, std::byte* workspace);

 private:
  struct Capture {
    std::vector<const std::byte*> addresses;
    bool repeated = false;
    bool capturable = true;
    Owned<CUgraphExec, cuGraphExecDestroy> graph{};
    bool reads_arguments = false;
  };

  void capture(Device& device, const compiler::Execution& execution, std::byte* workspace,
               Capture& entry);
  bool replay(Device& device, const compiler::Arguments& arguments, Capture& entry);
  void set_arguments(Device& device, const compiler::Arguments& arguments);

  std::list<Capture> recent_;
  std::optional<Loan> live_arguments_;
  CUfunction setter_ = nullptr;
  int64_t captures_ = 0;
  int64_t replays_ = 0;
  size_t decomposed_layers_ = 0;
};

/// How many times this process has launched a CUDA graph.
int64_t replay_count();

}  // namespace mxrt::cuda

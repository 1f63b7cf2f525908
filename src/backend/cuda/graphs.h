#pragma once

#include <list>

#include "backend/cuda/fixed_places.h"

namespace mxrt::cuda {

/// A plan's CUDA graphs. One is captured when a run comes with the addresses of an earlier one.
class Graphs final : public compiler::GraphCaptures {
 public:
  /// Fewer kernels launch as fast one by one.
  static constexpr size_t kFewestKernels = 8;

  explicit Graphs(std::vector<compiler::Reach> reaches) : places_(std::move(reaches)) {}

  /// Under the device lock.
  void run(Device& device, const compiler::Execution& execution, std::byte* workspace);

 private:
  struct Capture {
    Addresses addresses;
    const std::byte* workspace;
    bool repeated = false;
    bool capturable = true;
    Owned<CUgraphExec, cuGraphExecDestroy> graph{};
    bool reads_arguments = false;
  };

  void capture(Device& device, const compiler::Execution& execution, std::byte* workspace,
               Capture& entry);
  void remember(Device& device, const compiler::Execution& execution, Capture entry);
  bool replay(Device& device, const compiler::Execution& execution, Capture& entry);
  void set_arguments(Device& device, const compiler::Arguments& arguments);

  FixedPlaces places_;
  std::list<Capture> recent_;
  /// The runs in a row that have come with new addresses.
  int misses_ = 0;
  std::optional<Loan> live_arguments_;
  CUfunction setter_ = nullptr;
  int64_t captures_ = 0;
  int64_t replays_ = 0;
  size_t decomposed_layers_ = 0;
};

/// How many times this process has launched a CUDA graph.
int64_t replay_count();

}  // namespace mxrt::cuda

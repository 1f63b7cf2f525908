#pragma once

#include "compiler/backend.h"

namespace mxrt::compiler {

enum class Optimization : uint8_t {
  kFull,
  /// A kernel for each node.
  kUnfused,
  /// Unfused, and with heavy primitives decomposed: the oracle for the other two.
  kDecomposed,
};

class StableValue;

/// Is given a kernel's kind, such as "matmul", its detail, and the call that launches it, which it
/// must make.
using KernelWrapper =
    std::function<void(std::string_view, std::string_view, const std::function<void()>&)>;

/// How a caller follows a run. With either, the kernels are launched one by one.
struct Observers {
  const KernelWrapper* wrapper = nullptr;
  /// Is told of each output once the last kernel that touches it has been launched.
  const std::function<void(size_t)>* output_done = nullptr;
};

/// A graph compiled for fixed shapes. It may run on several threads at once.
class Plan {
 public:
  Plan(const ir::Graph& graph, Interface interface, Backend& backend, Optimization optimization);

  /// An output that replaces an input is written there; its entry in `outputs` is not used.
  void run(std::span<const Tensor> inputs, std::span<std::byte* const> outputs,
           const Arguments& arguments, Observers observers = {}) const;

  Backend& backend() const { return *backend_; }
  const Ints& output_strides(size_t output) const { return output_strides_[output]; }
  size_t kernel_count() const { return launches_.size(); }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  /// Those of the hoisted values that no earlier plan had, packed weights aside.
  int64_t own_hoisted_bytes() const { return own_hoisted_bytes_; }

 private:
  struct Address {
    Buffer::Kind kind;
    size_t index;
    int64_t offset;
  };
  struct Hoisted {
    std::shared_ptr<StableValue> value;
    /// Among the plan's inputs, and then the hoisted values before it.
    ir::Ids sources;
  };
  struct PlannedLaunch {
    std::unique_ptr<Kernel> kernel;
    std::vector<Address> operands;
    int64_t scratch_offset;
    std::string_view kind;
    std::vector<size_t> last_to_touch{};
  };

  void launch_all(std::span<const Tensor> inputs, std::span<std::byte* const> outputs,
                  const Arguments& arguments, Observers observers) const;

  Backend* backend_;
  std::vector<PlannedLaunch> launches_;
  std::vector<Hoisted> hoisted_;
  int64_t own_hoisted_bytes_ = 0;
  std::unique_ptr<GraphCaptures> captures_;
  std::vector<Ints> output_strides_;
  int64_t workspace_bytes_ = 0;
  int64_t traffic_ = 0;
  bool checks_indices_ = false;
};

}  // namespace mxrt::compiler

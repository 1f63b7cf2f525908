#pragma once

#include "compiler/backend.h"

namespace mxrt::compiler {

class StableValue;

/// An input of a plan that it computes itself, and keeps.
struct Hoisted {
  std::shared_ptr<StableValue> value;
  /// Among the plan's inputs, and then the hoisted values before it.
  ir::Ids sources;
  /// Its size if no earlier plan had it, unless it is a packed weight.
  int64_t own_bytes = 0;
};

/// Is given a kernel's kind, such as "matmul", its detail, its layers, and the call that launches
/// it, which it must make.
using KernelWrapper = std::function<void(std::string_view, std::string_view, const ir::Ids&,
                                         const std::function<void()>&)>;

/// How a caller follows a run. With either, the kernels are launched one by one.
struct Observers {
  const KernelWrapper* wrapper = nullptr;
  /// Is told of each output once the last kernel that touches it has been launched.
  const std::function<void(size_t)>* output_done = nullptr;
};

/// A graph compiled for fixed shapes. It may run on several threads at once.
class Plan {
 public:
  Plan(Backend& backend, Schedule schedule, Kernels kernels, std::vector<Hoisted> hoisted);

  /// An output that replaces an input is written there; its entry in `outputs` is not used.
  void run(std::span<const Tensor> inputs, std::span<std::byte* const> outputs,
           const Arguments& arguments, Observers observers = {}) const;

  Backend& backend() const { return *backend_; }
  const Ints& output_strides(size_t output) const { return output_strides_[output]; }
  /// Whether any of its kernels is.
  bool is_provisional() const { return is_provisional_; }
  size_t kernel_count() const { return launches_.size(); }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  /// Those of the hoisted values that no earlier plan had, packed weights aside.
  int64_t own_hoisted_bytes() const;
  /// A rough figure for what its kernels take, and their steps.
  int64_t description_bytes() const { return 4096 * std::ssize(launches_); }

 private:
  struct Address {
    Buffer::Kind kind;
    size_t index;
    int64_t offset;
  };
  struct PlannedLaunch {
    std::shared_ptr<const Kernel> kernel;
    InlineVector<Address, 4> operands;
    int64_t scratch_offset;
    std::string_view kind;
    ir::Ids layers;
    std::vector<size_t> last_to_touch{};
  };

  void launch_all(std::span<const Tensor> inputs, std::span<std::byte* const> outputs,
                  const Arguments& arguments, Observers observers) const;

  Backend* backend_;
  std::vector<PlannedLaunch> launches_;
  std::vector<Hoisted> hoisted_;
  std::unique_ptr<GraphCaptures> captures_;
  std::vector<Ints> output_strides_;
  int64_t workspace_bytes_ = 0;
  int64_t traffic_ = 0;
  bool checks_indices_ = false;
  bool is_provisional_ = false;
};

}  // namespace mxrt::compiler

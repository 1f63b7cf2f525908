#pragma once

#include <mutex>

#include "runtime/array/snapshot.h"
#include "symbol/bindings.h"
#include "symbol/cached_op.h"

namespace mxrt {

/// A symbol bound to arrays. It neither reads nor changes the autograd state of its caller.
class Executor {
 public:
  /// Throws if the arrays do not suit the symbol. It shares a sibling's plans and packed weights,
  /// as far as the two have the same graph and parameters.
  Executor(const Symbol& symbol, Context context, Bindings bindings,
           const Placement& placement = {}, const Executor* sibling = nullptr);

  const Symbol& symbol() const { return graph_.index().symbol(); }
  /// The outputs in it are the arrays that every `forward` writes. One whose shape depends on
  /// values is replaced instead, and empty before the first.
  const Bindings& bindings() const { return bindings_; }

  void set_monitor(std::shared_ptr<const Monitor> monitor) {
    graph_.set_monitor(std::move(monitor));
  }

  /// Returns whether it replaced an output.
  bool forward(bool training);
  /// Fills the gradients for the last `forward`, from the arguments as they were then. Only the
  /// labels of loss layers may be set later. Missing or empty head gradients stand for ones.
  /// `training` is what Python operators are told.
  void backward(std::vector<NDArray> head_gradients, bool training = true);
  /// Frees what `forward` has kept, which spares an update the copies of the old weights. A
  /// `backward` after it repeats that pass, on the arguments as they are then.
  void release_forward();

  /// The nodes, and the memory that their outputs and temporaries take.
  std::string describe() const;

  /// See `reshape_bindings`.
  Bindings reshaped(const ShapesByName& shapes, bool partial_shaping, bool allow_up_sizing) const;

 private:
  /// A forward pass. Unless it was recorded, `backward` has to repeat it.
  struct Pass {
    bool training = false;
    std::vector<compiler::RandomKey> draws{};
    /// If it was recorded.
    std::vector<NDArray> heads{};
    /// If not.
    std::vector<Snapshot> inputs{};
  };

  std::shared_ptr<Pass> last_pass();
  void set_last_pass(std::shared_ptr<Pass> pass);
  /// What a pass takes besides the bound arguments and gradients, if the symbol is one plan.
  std::optional<int64_t> planned_bytes() const;
  void bind_inputs();
  void share_with(const Executor& sibling);
  void lower_outputs();
  void infer_outputs(const Placement& placement);
  std::vector<NDArray> run_recorded(const std::vector<NDArray>& inputs, bool training) const;
  std::vector<NDArray> repeat(const Pass& pass) const;
  /// Returns whether it replaced an output.
  bool fill_outputs(const std::vector<NDArray>& results);

  CachedOp graph_;
  Context context_;
  Bindings bindings_;
  bool numpy_shape_;
  /// Handles of our own, marked as variables where a gradient is wanted.
  std::vector<NDArray> inputs_;
  bool wants_gradients_ = false;
  /// Those that only loss layers read, and so only `backward`.
  std::vector<NDArray> labels_;
  /// Whether the symbol calls users' code, which may not give the same twice.
  bool has_custom_;

  /// Guards `last_pass_` and the handles of the outputs. It is not held while operators run.
  std::mutex mutex_;
  std::shared_ptr<Pass> last_pass_ = std::make_shared<Pass>();
};

}  // namespace mxrt

#pragma once

#include <mutex>

#include "runtime/bindings.h"
#include "runtime/cached_op.h"

namespace mxrt {

/// A symbol bound to arrays. It neither reads nor changes the autograd state of its caller.
class Executor {
 public:
  /// Throws if the arrays do not suit the symbol.
  Executor(const Symbol& symbol, Context context, Bindings bindings,
           const Placement& placement = {});

  const Symbol& symbol() const { return graph_.index().symbol(); }
  /// The outputs in it are the arrays that every `forward` writes. One whose shape depends on
  /// values is replaced instead, and empty before the first.
  const Bindings& bindings() const { return bindings_; }

  void set_monitor(std::shared_ptr<const Monitor> monitor) {
    graph_.set_monitor(std::move(monitor));
  }

  /// Returns whether it replaced an output.
  bool forward(bool training);
  /// Fills the gradients for the last `forward`. Missing or empty seeds stand for ones.
  /// `training` is what Python operators are told.
  void backward(std::vector<NDArray> seeds, bool training = true);

  /// The nodes, and the memory that their outputs and temporaries take.
  std::string describe() const;

  /// See `reshape_bindings`.
  Bindings reshaped(const ShapesByName& shapes, bool partial_shaping, bool allow_up_sizing) const;

 private:
  /// What a pass takes besides the bound arguments and gradients, if the symbol is one plan.
  std::optional<int64_t> planned_bytes() const;
  void bind_inputs();
  void lower_outputs();
  void infer_outputs(const Placement& placement);
  void run_recorded(bool training);

  CachedOp graph_;
  Context context_;
  Bindings bindings_;
  bool numpy_shape_;
  /// Handles of our own, marked as variables where a gradient is wanted.
  std::vector<NDArray> inputs_;
  bool wants_gradients_ = false;

  std::mutex mutex_;
  /// The results of the last forward pass, if it was recorded.
  std::vector<NDArray> heads_;
};

}  // namespace mxrt

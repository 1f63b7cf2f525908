#pragma once

#include "symbol/cached_op.h"

namespace mxrt {

/// A symbol with its trained parameters, and arrays for inputs of given shapes. Whatever the
/// caller's autograd state, it runs for inference.
class Predictor {
 public:
  /// Parameters that the symbol does not use are dropped. Other variables, such as labels, get
  /// zeros, unless they are weights.
  Predictor(const Symbol& symbol, const std::map<std::string, NDArray>& parameters, Context context,
            ShapesByName shapes, TypesByName types);

  /// It shares the parameters and the compiled plans, and can run at the same time as this one.
  Predictor reshaped(const ShapesByName& changed) const;

  /// The array of any variable.
  const NDArray& input(const std::string& name) const;
  /// `turn` is the caller's lock on this predictor. It is let go meanwhile, since a monitor or a
  /// Custom operator may call back.
  void forward(std::unique_lock<std::mutex>& turn);
  /// Before the first forward pass, it throws only if the shape depends on values.
  TensorType output_type(size_t index) const;
  const NDArray& output(size_t index) const;
  void set_monitor(std::shared_ptr<const Monitor> monitor);

 private:
  /// Gives each variable that is not a parameter a new array.
  void allocate();
  void check_output_index(size_t index) const;

  std::shared_ptr<CachedOp> graph_;
  SymbolAttributes flags_;
  Context context_;
  bool numpy_shape_;
  ShapesByName shapes_;
  TypesByName types_;
  /// For each variable.
  std::vector<NDArray> arrays_;
  std::vector<bool> trained_;
  std::vector<std::optional<TensorType>> output_types_;
  std::vector<NDArray> outputs_;
};

}  // namespace mxrt

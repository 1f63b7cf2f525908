#pragma once

#include <mutex>

#include "runtime/cached_op.h"
#include "runtime/infer.h"
#include "runtime/tape.h"

namespace mxrt {

/// The arrays that a symbol is bound to, in the order of its arguments and auxiliary states.
struct Bindings {
  std::vector<NDArray> arguments;
  /// One of each for every argument. An empty gradient is not computed.
  std::vector<NDArray> gradients;
  std::vector<GradientRequest> requests;
  std::vector<NDArray> auxiliary;
  /// Arrays whose memory the outputs may use, where it is large enough.
  std::vector<NDArray> outputs;
};

/// Zeros of the shapes and dtypes that follow from those given. Dtypes default to float32.
Bindings allocate_bindings(const Symbol& symbol, Context context, const ShapesByName& shapes,
                           const TypesByName& types, std::vector<GradientRequest> requests);

/// A symbol bound to arrays. It neither reads nor changes the autograd state of its caller.
class Executor {
 public:
  /// Throws if the arrays do not suit the symbol.
  Executor(const Symbol& symbol, Context context, Bindings bindings);

  /// The outputs in it are the arrays that every `forward` writes.
  const Bindings& bindings() const { return bindings_; }

  void forward(bool training);
  /// Fills the gradients for the last `forward`. Missing or empty seeds stand for ones.
  void backward(std::vector<NDArray> seeds);

  /// Bindings for other input shapes, which share memory with these wherever it is large enough.
  /// The flags allow arrays that are not named to change shape, and any array to grow.
  Bindings reshaped(const ShapesByName& shapes, bool partial_shaping, bool allow_up_sizing) const;

 private:
  void bind_inputs();
  void bind_outputs();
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

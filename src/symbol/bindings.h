#pragma once

#include "runtime/autograd/tape.h"
#include "symbol/walk.h"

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

/// What a caller says of a symbol's variables. Inference gives the rest.
struct Specification {
  ShapesByName shapes;
  /// They default to float32.
  TypesByName types;
  std::map<std::string, StorageType> storage;
  Placement placement;
};

/// Arrays of zeros.
Bindings allocate_bindings(const Symbol& symbol, Context context, const Specification& given,
                           std::vector<GradientRequest> requests);

/// Bindings for other input shapes, which share memory with the old ones wherever it is large
/// enough. The flags allow arrays that are not named to change shape, and any array to grow.
Bindings reshape_bindings(const SymbolIndex& index, const Bindings& old, const ShapesByName& shapes,
                          bool partial_shaping, bool allow_up_sizing);

/// Zeros, or if it is dense and large enough, the memory of `old`.
NDArray reuse_or_allocate(const NDArray& old, const TensorType& type, StorageType storage,
                          Context context);

}  // namespace mxrt

#pragma once

// The part of an offer that the libraries' kernels can apply to a product as they write it.

#include "compiler/backend.h"

namespace mxrt {

/// In this order. The bias and the residual follow the product's own operands.
struct PostOps {
  /// A back end's limit.
  enum class UpTo : uint8_t { kResidual, kRelu, kCappedRelu };

  bool bias = false;
  bool residual = false;
  bool relu = false;
  /// If positive, the ReLU gives no more than this.
  float ceiling = 0;

  /// None unless it is Fused.
  static PostOps of(const ir::Primitive& primitive);
  static PostOps of(const compiler::Step& step) { return of(std::get<ir::Primitive>(step.work)); }
  /// The last node of the offer that they cover.
  static int claim(const ir::Graph& offer, UpTo limit);

  bool operator==(const PostOps&) const = default;
};

/// Images are channels-last, a MatMul takes matrices, and indices have any strides. A convolution's
/// weight and its gradient have `weights`. All else is row-major.
compiler::Layouts usual_layouts(const ir::Node& node, compiler::Layout weights);

}  // namespace mxrt

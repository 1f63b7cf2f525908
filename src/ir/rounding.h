#pragma once

#include "ir/primitive.h"

namespace mxrt::ir {

/// Whether the result fits in the operands' dtype as it is, so that rounding would change nothing.
inline bool is_exact(Fn fn) {
  switch (fn) {
    case Fn::negative:
    case Fn::abs:
    case Fn::sign:
    case Fn::relu:
    case Fn::is_nan:
    case Fn::floor:
    case Fn::ceil:
    case Fn::trunc:
    case Fn::round:
    case Fn::maximum:
    case Fn::minimum:
    case Fn::keep_where_positive:
    case Fn::equal:
    case Fn::not_equal:
    case Fn::less:
    case Fn::less_equal:
    case Fn::greater:
    case Fn::greater_equal:
    case Fn::logical_and:
    case Fn::logical_or:
    case Fn::logical_xor:
    case Fn::select:
    case Fn::saturate:
      return true;
    default:
      return false;
  }
}

/// Whether a loop, which computes half types in float32, has more bits of the result than memory
/// would hold.
inline bool needs_rounding(const Primitive& primitive, DType dtype) {
  const auto* elementwise = std::get_if<Elementwise>(&primitive);
  return elementwise != nullptr && is_half(dtype) && !is_exact(elementwise->fn);
}

}  // namespace mxrt::ir

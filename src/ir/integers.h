#pragma once

// Products of 8-bit integers, whose sums are int32. Only the compiler makes them.

#include <array>

#include "ir/graph.h"

namespace mxrt::ir {

/// A GELU that is rounded to 8 bits is x * clamp(1/2 + u P(u^2), 0, 1), where u is x within
/// kGeluReach of zero. This minimax P, from its constant term on, keeps that within kGeluError.
inline constexpr std::array kGeluTerms{0.3979547F,      -0.064617142F,  0.008779129F,
                                       -0.00081372826F, 4.7811056e-05F, -1.5873289e-06F,
                                       2.2506002e-08F};
inline constexpr float kGeluReach = 4;
inline constexpr double kGeluError = 2.1e-4;

inline bool is_byte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUint8; }

/// Whether it is such a product, Fused or not.
inline bool is_integer_product(const Node& node, DType first_operand) {
  return is_byte(first_operand) &&
         (is<Fused>(node.primitive) ||
          (is<Convolution, MatMul>(node.primitive) && node.type.dtype == DType::kInt32));
}
inline bool is_integer_product(const Graph& graph, int id) {
  return !graph[id].operands.empty() &&
         is_integer_product(graph[id], graph[graph[id].operands[0]].type.dtype);
}

}  // namespace mxrt::ir

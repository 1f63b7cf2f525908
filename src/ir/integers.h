#pragma once

// Products of 8-bit integers, whose sums are int32. Only the compiler makes them.

#include "ir/graph.h"

namespace mxrt::ir {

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

// A maximum commutes with a rising function, which then has fewer elements to work on.

#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

using ir::Fn;
using ir::Graph;

/// Not ReLU, which comes free with the kernel before it.
bool is_costly_and_rising(const ir::Node& node) {
  const auto* elementwise = std::get_if<ir::Elementwise>(&node.primitive);
  return elementwise != nullptr && (elementwise->fn == Fn::tanh || elementwise->fn == Fn::sigmoid ||
                                    elementwise->fn == Fn::softplus);
}

/// A window that lies wholly in the padding gives -inf, which the function would change.
bool every_window_sees_input(const ir::Window& window, const Shape& input, const Shape& output) {
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t last = (output[axis + 2] - 1) * window.stride[axis] - window.padding[axis];
    if (window.dilation[axis] != 1 || window.padding[axis] >= window.size[axis] ||
        std::max<int64_t>(last, 0) >= input[axis + 2])
      return false;
  }
  return true;
}

bool commutes(const Graph& graph, const ir::Node& node) {
  const auto* pool = std::get_if<ir::Pool>(&node.primitive);
  if (pool == nullptr || pool->reducer != ir::Reducer::kMax) return false;
  const ir::Node& source = graph[node.operands[0]];
  // In a half type the function makes ties, and the first of those takes the gradient.
  return is_costly_and_rising(source) && !is_half(node.type.dtype) &&
         every_window_sees_input(pool->window, source.type.shape, node.type.shape);
}

}  // namespace

std::optional<Graph> pool_first(const Graph& graph) {
  bool has_any = false;
  for (int id = 0; id < graph.size(); ++id) has_any |= commutes(graph, graph[id]);
  if (!has_any) return std::nullopt;
  const std::vector<int> uses = ir::count_uses(graph);
  return ir::rewrite(graph, [&](Graph& target, int id, const ir::Values& operands) {
    const ir::Node& node = graph[id];
    if (!commutes(graph, node) || uses[node.operands[0]] > 1)
      return target.add(node.primitive, operands, node.type);
    const ir::Values before = target.values(ir::node_of(operands[0]).operands);
    const ir::Value pooled = target.add(node.primitive, before, node.type);
    return target.add(graph[node.operands[0]].primitive, {pooled}, node.type);
  });
}

}  // namespace mxrt::compiler

// A maximum commutes with a rising function, which then has fewer elements to work on.

#include "compiler/passes.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

using ir::Fn;
using ir::Graph;
using ir::match::call;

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

bool commutes(const Graph& graph, int id) {
  const ir::Node& node = graph[id];
  // Not ReLU, which comes free with the kernel before it.
  const auto costly_and_rising =
      ir::match::either(call(Fn::tanh), call(Fn::sigmoid), call(Fn::softplus));
  if (!ir::match::node<ir::Pool>(costly_and_rising)(graph, id)) return false;
  const auto& pool = std::get<ir::Pool>(node.primitive);
  // In a half type the function makes ties, and the first of those takes the gradient.
  return pool.reducer == ir::Reducer::kMax && !is_half(node.type.dtype) &&
         every_window_sees_input(pool.window, graph[node.operands[0]].type.shape, node.type.shape);
}

}  // namespace

void pool_first(Graph& graph) {
  if (std::ranges::none_of(ir::id_range(0, graph.size()),
                           [&](int id) { return commutes(graph, id); }))
    return;
  const std::vector<int> uses = ir::count_uses(graph);
  graph = ir::rewrite(graph, [&](const ir::Copier& to, int id) {
    if (!commutes(graph, id) || uses[graph[id].operands[0]] > 1) return to.copy(id);
    const int function = graph[id].operands[0];
    const ir::Value pooled = to.graph().add_copy(graph, id, to.operands(function));
    to.graph().set_layer(graph[function].layer);
    return to.graph().add(graph[function].primitive, {pooled}, pooled.type());
  });
}

}  // namespace mxrt::compiler

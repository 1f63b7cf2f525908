#include "compiler/passes.h"
#include "ir/match.h"

namespace mxrt::compiler {

using namespace ir;         // NOLINT(google-build-using-namespace): nearly every name is from these
using namespace ir::match;  // NOLINT(google-build-using-namespace)

namespace {

/// Terms that cancel, as in the gradient of a bias before a batch norm, would leave their
/// roundings.
Value unrounded(Value x) {
  if (!is<Cast>(node_of(x).primitive)) return widen(x);
  const Value before = x.graph().value(node_of(x).operands[0]);
  return before.dtype() == DType::kFloat32 ? before : widen(x);
}

}  // namespace

void widen_sums(Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  const auto alone = [&](const Graph&, int id) { return uses[id] == 1; };
  int source = -1;
  const auto sums =
      bind(source, all(alone, either(equal_to(Reduce{Reducer::kSum}), equal_to(MatMul{}))));
  const auto converted = node<Cast>(past(all(alone, node<Reshape, Transpose>()), sums));
  // From the sum or the product to the cast, for each output that only widens it.
  std::vector<bool> wide(graph.size());
  for (const int output : graph.outputs()) {
    if (graph[output].type.dtype != DType::kFloat32 || !converted(graph, output) ||
        !is_half(graph[source].type.dtype))
      continue;
    for (int id = output; id != source; id = graph[id].operands[0])
      wide[graph[id].operands[0]] = true;
  }
  if (std::ranges::count(wide, true) == 0) return;
  graph = rewrite(graph, [&](const Copier& to, int id) {
    const Node& node = graph[id];
    Values operands = to.operands(id);
    if (is<Cast>(node.primitive) && wide[node.operands[0]]) return operands[0];
    if (!wide[id]) return to.copy(id);
    if (is<Reduce>(node.primitive)) operands[0] = unrounded(operands[0]);
    return to.graph().add(node.primitive, operands, {node.type.shape, DType::kFloat32});
  });
}

}  // namespace mxrt::compiler

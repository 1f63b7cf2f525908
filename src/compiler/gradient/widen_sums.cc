#include <algorithm>

#include "compiler/passes.h"

namespace mxrt::compiler {

using ir::Graph;
using ir::Values;

Graph widen_sums(const Graph& graph) {
  const std::vector<int> uses = ir::count_uses(graph);
  // The sum or the product behind each output that only widens it.
  std::vector<bool> wide(graph.size());
  for (const int output : graph.outputs()) {
    const ir::Node& cast = graph[output];
    if (!ir::is<ir::Cast>(cast.primitive) || cast.type.dtype != DType::kFloat32) continue;
    ir::Ids chain{cast.operands[0]};
    while (ir::is<ir::Reshape, ir::Transpose>(graph[chain.back()].primitive))
      chain.push_back(graph[chain.back()].operands[0]);
    const ir::Node& source = graph[chain.back()];
    const bool sums = source.primitive == ir::Primitive(ir::Reduce{ir::Reducer::kSum}) ||
                      source.primitive == ir::Primitive(ir::MatMul{});
    if (!sums || !is_half(source.type.dtype) ||
        !std::ranges::all_of(chain, [&](int id) { return uses[id] == 1; }))
      continue;
    for (const int id : chain) wide[id] = true;
  }
  return ir::rewrite(graph, [&](Graph& target, int id, Values operands) {
    const ir::Node& node = graph[id];
    if (ir::is<ir::Cast>(node.primitive) && wide[node.operands[0]]) return operands[0];
    if (!wide[id]) return target.add(node.primitive, operands, node.type);
    if (ir::is<ir::Reduce>(node.primitive)) operands[0] = ir::widen(operands[0]);
    return target.add(node.primitive, operands, {node.type.shape, DType::kFloat32});
  });
}

}  // namespace mxrt::compiler

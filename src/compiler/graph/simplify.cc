#include <algorithm>
#include <utility>

#include "compiler/passes.h"
#include "ir/decompose.h"

namespace mxrt::compiler {

using ir::Graph;
using ir::Value;
using ir::Values;

Graph decompose_unless(const Graph& graph,
                       const std::function<bool(const ir::Node&, const Values&)>& keep) {
  bool changed = false;
  Graph result = ir::rewrite(graph, [&](Graph& target, int id, const Values& operands) {
    const ir::Node& node = graph[id];
    if (!ir::is_heavy(node.primitive) || keep(node, operands)) {
      return target.add(node.primitive, operands, node.type);
    }
    changed = true;
    return ir::decompose(node, operands);
  });
  // A decomposition may itself hold heavy nodes.
  return changed ? decompose_unless(result, keep) : std::move(result);
}

Graph simplify(const Graph& graph) {
  int end = graph.size();
  return simplify(graph, end);
}

Graph simplify(const Graph& graph, int& boundary) {
  const int merged_end = std::exchange(boundary, graph.input_count());
  std::unordered_multimap<size_t, Value> seen;
  return ir::rewrite(graph, [&](Graph& target, int id, const Values& operands) {
    if (ir::is<ir::CustomGradient>(graph[id].primitive)) return operands[0];
    if (id >= merged_end) return target.add(graph[id].primitive, operands, graph[id].type);
    const ir::Node node{graph[id].primitive, ir::ids_of(operands), graph[id].type};
    const auto [begin, end] = seen.equal_range(node.hash());
    const auto twin = std::find_if(
        begin, end, [&](const auto& entry) { return ir::node_of(entry.second) == node; });
    if (twin != end) return twin->second;
    boundary = target.size() + 1;
    return seen.emplace(node.hash(), target.add(node.primitive, operands, node.type))->second;
  });
}

}  // namespace mxrt::compiler

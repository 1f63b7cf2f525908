#include <bit>
#include <utility>

#include "compiler/passes.h"
#include "ir/decompose.h"

namespace mxrt::compiler {

using ir::Copier;
using ir::Graph;
using ir::Values;

void decompose_unless(Graph& graph,
                      const std::function<bool(const ir::Node&, const Values&)>& keep) {
  if (!graph.any_node(ir::is_heavy)) return;
  const std::vector<int> uses = ir::count_uses(graph);
  std::vector<bool> declined(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    declined[id] =
        uses[id] > 0 && ir::is_heavy(node.primitive) && !keep(node, graph.values(node.operands));
  }
  if (std::ranges::count(declined, true) == 0) return;
  Values parts;
  graph = ir::rewrite(graph, [&](const Copier& to, int id) {
    const ir::Node& node = graph[id];
    const auto* result = std::get_if<ir::Result>(&node.primitive);
    if (result != nullptr && declined[node.operands[0]]) return parts[result->index];
    if (!declined[id]) return to.copy(id);
    parts = ir::decompose(node, to.operands(id));
    return parts[0];
  });
  // A decomposition may itself hold heavy nodes.
  decompose_unless(graph, keep);
}

Graph simplify(const Graph& graph) {
  int end = graph.size();
  return simplify(graph, end);
}

Graph simplify(const Graph& graph, int& boundary) {
  const int merged_end = std::exchange(boundary, graph.input_count());
  // An open hash table, at most half full. One that allocates for each node doubles this pass.
  Values seen(std::bit_ceil(2 * static_cast<size_t>(merged_end) + 1));
  const int shift = std::countl_zero(seen.size());
  return ir::rewrite(graph, [&](const Copier& to, int id) {
    const ir::Node& old = graph[id];
    if (ir::is<ir::CustomGradient, ir::Mark>(old.primitive)) return to[old.operands[0]];
    if (id >= merged_end || ir::is<ir::Result>(old.primitive)) return to.copy(id);
    const ir::Node node{old.primitive, ir::ids_of(to.operands(id)), old.type};
    size_t place = node.hash() >> shift >> 1;
    for (; seen[place]; place = (place + 1) & (seen.size() - 1)) {
      if (ir::node_of(seen[place]) == node) return seen[place];
    }
    seen[place] = to.copy(id);
    boundary = to.graph().size();
    return seen[place];
  });
}

}  // namespace mxrt::compiler

#include <utility>

#include "compiler/passes.h"
#include "ir/match.h"

namespace mxrt::compiler {

using ir::Graph;
using ir::Value;

Stability::Stability(const Graph& graph, const Interface& interface) : levels_(graph.size()) {
  for (int id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    if (id < graph.input_count())
      levels_[id] = interface.inputs[id].parameter != 0 ? Level::kStable : Level::kChanging;
    if (ir::is<ir::Argument, ir::Random, ir::Attention>(node.primitive))
      levels_[id] = Level::kChanging;
    for (const int operand : node.operands) levels_[id] = std::max(levels_[id], levels_[operand]);
  }
}

namespace {

/// For each node, whether the back end is to keep its second operand in an arrangement of its own.
std::vector<bool> find_packing(const Graph& graph, const std::vector<int>& uses,
                               const Stability& stability, const Backend& backend) {
  std::vector<bool> packs(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    packs[id] = uses[id] > 0 && !stability.is_fixed(id) &&
                ir::is<ir::MatMul, ir::Convolution, ir::Fused>(graph[id].primitive) &&
                stability.is_stable(graph[id].operands[1]) && backend.packs_weight(graph, id);
  }
  return packs;
}

/// The stable values that are kept as they are: those that the other work reads, and those that
/// would otherwise put a long computation into several recipes.
std::vector<bool> find_kept(const Graph& graph, const std::vector<int>& uses,
                            const Stability& stability, const std::vector<bool>& packs) {
  std::vector<bool> kept(graph.size());
  const auto keep_behind_views = [&](int id) {
    id = ir::match::behind(ir::match::kView, graph, id);
    if (id >= graph.input_count() && stability.is_stable(id)) kept[id] = true;
  };
  for (const int output : graph.outputs()) keep_behind_views(output);
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (uses[id] == 0 || stability.is_fixed(id)) continue;
    for (size_t i = 0; i < graph[id].operands.size(); ++i) {
      if (i != 1 || !packs[id]) keep_behind_views(graph[id].operands[i]);
    }
  }
  constexpr int kMostRepeatedNodes = 32;
  std::vector<int> nodes(graph.size());
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (uses[id] == 0 || !stability.is_fixed(id)) continue;
    nodes[id] = 1;
    for (const int operand : graph[id].operands)
      nodes[id] = std::min(nodes[id] + (kept[operand] ? 0 : nodes[operand]), graph.size());
    if (uses[id] > 1 && nodes[id] > kMostRepeatedNodes &&
        !ir::has_several_results(graph[id].primitive))
      keep_behind_views(id);
  }
  return kept;
}

}  // namespace

std::vector<Recipe> hoist_stable_work(Graph& graph, Interface& interface, const Backend& backend) {
  if (std::ranges::none_of(interface.inputs, &Interface::Input::parameter)) return {};
  const Stability stability(graph, interface);
  const std::vector<int> uses = ir::count_uses(graph);
  const std::vector<bool> packs = find_packing(graph, uses, stability, backend);
  const std::vector<bool> kept = find_kept(graph, uses, stability, packs);
  Graph rest;
  ir::Copier to_rest(graph, rest);
  to_rest.add_inputs(ir::id_range(0, graph.input_count()));

  std::vector<Recipe> recipes;
  Graph work;
  ir::Copier to_work(graph, work);
  const auto hoist = [&](int id, bool packed) {
    const ir::Ids needed =
        ir::ancestors(graph, {id}, [&](int node) { return bool(to_rest[node]); });
    ir::Ids sources;
    for (const int node : needed) {
      to_work.bind(node, to_rest[node] ? work.add_input(graph[node].type) : Value());
      if (to_rest[node]) sources.push_back(to_rest[node].id());
    }
    for (const int node : needed) {
      if (!to_work[node]) to_work.bind(node, to_work.copy(node));
    }
    work.add_output(to_work[id]);
    recipes.push_back({std::exchange(work, {}), std::move(sources)});
    interface.inputs.push_back({.strides = {}, .packed = packed});
    return rest.add_input(graph[id].type);
  };
  // Each product gets a weight of its own, since two may want it packed differently.
  ir::Values packed_weights(graph.size());
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (kept[id]) to_rest.bind(id, hoist(id, false));
    if (packs[id]) packed_weights[id] = hoist(graph[id].operands[1], true);
  }

  std::vector<bool> needed(graph.size());
  for (const int output : graph.outputs()) needed[output] = true;
  for (int id = graph.size() - 1; id >= 0; --id) {
    if (to_rest[id]) needed[id] = false;
    for (size_t i = 0; needed[id] && i < graph[id].operands.size(); ++i) {
      if (i != 1 || !packs[id]) needed[graph[id].operands[i]] = true;
    }
  }
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (!needed[id]) continue;
    ir::Values operands = to_rest.operands(id);
    if (packs[id]) operands[1] = packed_weights[id];
    to_rest.bind(id, rest.add_copy(graph, id, operands));
  }
  for (const int output : graph.outputs()) rest.add_output(to_rest[output]);
  graph = std::move(rest);
  return recipes;
}

}  // namespace mxrt::compiler

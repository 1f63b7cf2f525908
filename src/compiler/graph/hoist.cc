#include <algorithm>

#include "compiler/passes.h"

namespace mxrt::compiler {

using ir::Graph;
using ir::Value;

Stability::Level Stability::level(int id) {
  while (std::ssize(levels_) <= id) {
    const ir::Node& node = (*graph_)[static_cast<int>(levels_.size())];
    Level level = ir::is<ir::Argument, ir::Random, ir::Attention>(node.primitive)
                      ? Level::kChanging
                      : Level::kConstant;
    if (ir::is<ir::Input>(node.primitive)) {
      level = interface_->inputs[levels_.size()].parameter != 0 ? Level::kStable : Level::kChanging;
    }
    for (const int operand : node.operands) level = std::max(level, levels_[operand]);
    levels_.push_back(level);
  }
  return levels_[id];
}

namespace {

/// The stable values that are kept as they are: those that the other work reads, and those that
/// would otherwise put a long computation into several recipes.
std::vector<bool> find_kept(const Graph& graph, const std::vector<int>& uses, Stability& stability,
                            const Backend& backend) {
  std::vector<bool> kept(graph.size());
  const auto keep_behind_views = [&](int id) {
    while (ir::is_view(graph[id].primitive)) id = graph[id].operands[0];
    if (id >= graph.input_count() && stability.is_stable(id)) kept[id] = true;
  };
  for (const int output : graph.outputs()) keep_behind_views(output);
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (uses[id] == 0 || stability.is_fixed(id)) continue;
    for (size_t i = 0; i < graph[id].operands.size(); ++i) {
      if (i != 1 || !has_packed_weight(graph, id, stability, backend))
        keep_behind_views(graph[id].operands[i]);
    }
  }
  constexpr int kMostRepeatedNodes = 32;
  std::vector<int> nodes(graph.size());
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (uses[id] == 0 || !stability.is_fixed(id)) continue;
    nodes[id] = 1;
    for (const int operand : graph[id].operands)
      nodes[id] = std::min(nodes[id] + (kept[operand] ? 0 : nodes[operand]), graph.size());
    if (uses[id] > 1 && nodes[id] > kMostRepeatedNodes) keep_behind_views(id);
  }
  return kept;
}

}  // namespace

bool has_packed_weight(const Graph& graph, int id, Stability& stability, const Backend& backend) {
  // With fewer rows a product waits for memory, and a second copy of the weight gains nothing.
  constexpr int64_t kLeastRows = 8;
  const ir::Node& node = graph[id];
  const Shape& shape = node.type.shape;
  const bool gains = ir::is<ir::MatMul>(node.primitive) && backend.preferences().packed_products &&
                     graph[node.operands[1]].type.dtype == DType::kFloat32 && shape.size() == 2 &&
                     shape[0] >= kLeastRows;
  return (gains || ir::is<ir::Convolution>(node.primitive)) &&
         stability.is_stable(node.operands[1]);
}

std::vector<Recipe> hoist_stable_work(Graph& graph, Interface& interface, const Backend& backend) {
  Stability stability(graph, interface);
  const std::vector<int> uses = ir::count_uses(graph);
  Graph rest;
  std::unordered_map<int, Value> bound;
  for (int id = 0; id < graph.input_count(); ++id) bound[id] = rest.add_input(graph[id].type);

  std::vector<Recipe> recipes;
  std::vector<Interface::Input> added;
  const auto hoist = [&](int id, bool packed) {
    const auto is_at_hand = [&](int ancestor) { return bound.contains(ancestor); };
    ir::Ids leaves = ir::ancestors(graph, {id}, is_at_hand);
    std::erase_if(leaves, std::not_fn(is_at_hand));
    Recipe& recipe = recipes.emplace_back(Recipe{ir::extract(graph, leaves, {id}), {}});
    for (const int leaf : leaves) recipe.sources.push_back(bound[leaf].id());
    added.push_back({.strides = {}, .packed = packed});
    return rest.add_input(graph[id].type);
  };
  const std::vector<bool> kept = find_kept(graph, uses, stability, backend);
  // Each product gets a weight of its own, since two may want it packed differently.
  std::unordered_map<int, Value> packed_weights;
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (kept[id]) {
      const Value value = hoist(id, false);
      bound[id] = value;
    } else if (uses[id] > 0 && !stability.is_fixed(id) &&
               has_packed_weight(graph, id, stability, backend)) {
      packed_weights[id] = hoist(graph[id].operands[1], true);
    }
  }

  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (uses[id] == 0 || bound.contains(id)) continue;
    ir::Values operands;
    for (const int operand : graph[id].operands) operands.push_back(bound.at(operand));
    if (packed_weights.contains(id)) operands[1] = packed_weights[id];
    bound[id] = rest.add(graph[id].primitive, operands, graph[id].type);
  }
  for (const int output : graph.outputs()) rest.add_output(bound.at(output));
  graph = std::move(rest);
  interface.inputs.insert(interface.inputs.end(), added.begin(), added.end());
  return recipes;
}

}  // namespace mxrt::compiler

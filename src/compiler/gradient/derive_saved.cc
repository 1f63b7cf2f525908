// Where arithmetic is cheaper than memory, the gradient of an activation computes it again. After a
// batch norm, its loops then read the norm's input, which they need anyway, and no mask.

#include "compiler/gradient/saved_values.h"
#include "compiler/passes.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

bool is_elementwise_work(const ir::Node& node) {
  return ir::is<ir::Elementwise, ir::Cast>(node.primitive) || is_drawn_in_place(node);
}

/// For each forward node that short elementwise work derives from one saved value, that value.
/// For any other, -1. A draw needs none, and counts as its own.
std::vector<int> find_origins(const JointGraph& joint, const std::vector<bool>& is_saved) {
  constexpr int kMostNodes = 32;
  const ir::Graph& graph = joint.graph;
  std::vector<int> origins(graph.size(), -1);
  std::vector<int> lengths(graph.size());
  for (int id = graph.input_count(); id < joint.backward_begin; ++id) {
    if (is_drawn_in_place(graph[id])) origins[id] = id;
    if (!ir::is<ir::Elementwise, ir::Cast>(graph[id].primitive)) continue;
    ir::Ids sources;
    int draw = -1;
    lengths[id] = 1;
    for (const int operand : graph[id].operands) {
      const int base = ir::match::behind(ir::match::kView, graph, operand);
      if (ir::is<ir::Broadcast>(graph[operand].primitive) ||
          ir::is<ir::Constant>(graph[base].primitive))
        continue;
      // What is about to be widened is in memory anyway, and is the least to keep.
      const bool is_at_hand = is_saved[base] || is_widening(graph, id);
      const int source = origins[operand] >= 0 ? origins[operand] : is_at_hand ? operand : -1;
      if (origins[operand] >= 0) lengths[id] += lengths[operand];
      if (source >= 0 && is_drawn_in_place(graph[source])) {
        draw = source;
      } else if (std::ranges::count(sources, source) == 0) {
        sources.push_back(source);
      }
    }
    if (sources.size() > 1 || lengths[id] > kMostNodes) continue;
    origins[id] = sources.empty() ? draw : sources[0];
  }
  return origins;
}

}  // namespace

void derive_saved_values(JointGraph& joint) {
  const ir::Graph& graph = joint.graph;
  std::vector<bool> is_saved(graph.size());
  for (const int id : find_saved_values(joint, Saving::kAll)) is_saved[id] = true;
  const std::vector<int> origins = find_origins(joint, is_saved);
  const auto is_worth_deriving = [&](int id) {
    if (origins[id] < 0) return false;
    const int origin = ir::match::behind(ir::match::kView, graph, origins[id]);
    const int64_t more = graph[origins[id]].type.bytes() - graph[id].type.bytes();
    // A widened value is not saved itself, so its size says nothing.
    if (is_widening(graph, id)) {
      const int narrow = graph[id].operands[0];
      return (origins[id] != narrow || is_drawn_in_place(graph[narrow])) &&
             graph[origins[id]].type.bytes() <= graph[narrow].type.bytes() &&
             (is_saved[origin] || is_drawn_in_place(graph[origin]));
    }
    return more < 0 || (more == 0 && (is_saved[origin] || origin == id));
  };
  ir::Values derived(graph.size());
  int backward_begin = graph.input_count();
  ir::Graph result = ir::rewrite(graph, [&](const ir::Copier& to, int id) {
    if (id < joint.backward_begin) {
      const ir::Value copy = to.copy(id);
      backward_begin = to.graph().size();
      return copy;
    }
    const std::function<ir::Value(int)> derive = [&](int value) {
      if (origins[value] < 0) return to[value];
      if (derived[value]) return derived[value];
      ir::Values operands;
      for (const int operand : graph[value].operands) operands.push_back(derive(operand));
      return derived[value] = to.graph().add_copy(graph, value, operands);
    };
    if (!is_elementwise_work(graph[id])) return to.copy(id);
    ir::Values operands;
    for (const int operand : graph[id].operands)
      operands.push_back(is_worth_deriving(operand) ? derive(operand) : to[operand]);
    return to.graph().add_copy(graph, id, operands);
  });
  joint.graph = std::move(result);
  joint.backward_begin = backward_begin;
}

}  // namespace mxrt::compiler

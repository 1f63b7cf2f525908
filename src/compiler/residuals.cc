#include "compiler/residuals.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

using ir::Graph;
using ir::Ids;

bool is_free(const Graph& graph, int id) {
  const ir::Node& node = graph[id];
  return is_widening(graph, id) || ir::is_view(node.primitive) ||
         ir::is<ir::Constant, ir::Argument>(node.primitive);
}

Ids read_by_backward(const JointGraph& joint, const std::function<bool(int)>& is_kept) {
  Ids found = ir::ancestors(joint.graph, joint.roots, is_kept);
  std::erase_if(found, [&](int id) { return !is_kept(id); });
  return found;
}

/// Leaves out the operands of products that a short loop can derive from other residuals, such as
/// the result of GELU. Beside the product, that loop costs little.
Ids without_cheap_factors(const JointGraph& joint, Ids residuals) {
  const Graph& graph = joint.graph;
  std::vector<bool> kept(graph.size());
  for (const int id : residuals) kept[id] = true;
  int budget = 0;
  const std::function<bool(int)> is_derived = [&](int id) {
    const ir::Node& node = graph[id];
    return --budget >= 0 &&
           (is_free(graph, id) || ir::is<ir::Elementwise, ir::Cast>(node.primitive)) &&
           std::ranges::all_of(node.operands,
                               [&](int from) { return kept[from] || is_derived(from); });
  };
  for (int product = 0; product < joint.backward_begin; ++product) {
    if (!ir::is<ir::MatMul>(graph[product].primitive)) continue;
    int id = graph[product].operands[0];
    while (ir::is_view(graph[id].primitive)) id = graph[id].operands[0];
    constexpr int kMostNodes = 32;
    budget = kMostNodes;
    if (kept[id] && is_derived(id)) kept[id] = false;
  }
  std::erase_if(residuals, [&](int id) { return !kept[id]; });
  return residuals;
}

/// The last forward node that reads each one, be it through free nodes.
Ids last_readers(const JointGraph& joint) {
  Ids last(joint.backward_begin);
  for (int id = joint.backward_begin - 1; id >= 0; --id) {
    for (const int operand : joint.graph[id].operands)
      last[operand] = std::max(last[operand], is_free(joint.graph, id) ? last[id] : id);
  }
  return last;
}

/// The nodes that begin a stretch. Each lies where little passes, such as between two layers.
Ids choose_cuts(const JointGraph& joint, const Ids& residuals, const Ids& last_reader) {
  const Graph& graph = joint.graph;
  const int first = graph.input_count();
  // For a cut before each node: the bytes that pass over it, and those of the residuals before it.
  Ints passing(joint.backward_begin + 1);
  Ints behind(joint.backward_begin + 1);
  for (int id = first; id < joint.backward_begin; ++id) {
    if (is_free(graph, id) || last_reader[id] < id) continue;
    passing[id + 1] += graph[id].type.bytes();
    passing[last_reader[id] + 1] -= graph[id].type.bytes();
  }
  for (const int id : residuals) behind[id + 1] = id < first ? 0 : graph[id].type.bytes();
  std::partial_sum(passing.begin(), passing.end(), passing.begin());
  std::partial_sum(behind.begin(), behind.end(), behind.begin());

  // The cuts then hold about as much as one stretch does, which makes their sum least.
  const double usual = std::accumulate(passing.begin(), passing.end(), 0.0) /
                       std::max(joint.backward_begin - first, 1);
  const auto stretch = static_cast<int64_t>(std::sqrt(usual * static_cast<double>(behind.back())));
  const auto reaching = [&](int64_t bytes) {
    return std::ranges::upper_bound(behind, bytes) - behind.begin();
  };
  Ids cuts;
  for (int64_t done = 0; behind.back() - done > stretch; done = behind[cuts.back()]) {
    const auto cheapest = std::min_element(passing.begin() + reaching(done + stretch / 2),
                                           passing.begin() + reaching(done + stretch) + 1);
    cuts.push_back(static_cast<int>(cheapest - passing.begin()));
  }
  return cuts;
}

}  // namespace

Ids find_residuals(const JointGraph& joint, bool recompute) {
  const auto takes_memory = [&](int id) {
    return id < joint.backward_begin && !is_free(joint.graph, id);
  };
  Ids residuals = read_by_backward(joint, takes_memory);
  if (!recompute) return without_cheap_factors(joint, std::move(residuals));
  const Ids last_reader = last_readers(joint);
  const Ids cuts = choose_cuts(joint, residuals, last_reader);
  return read_by_backward(joint, [&](int id) {
    const auto next_cut = std::ranges::upper_bound(cuts, id);
    return id < joint.graph.input_count() ||
           (takes_memory(id) && next_cut != cuts.end() && last_reader[id] >= *next_cut);
  });
}

Graph extract_backward(const JointGraph& joint, const Ids& leaves) {
  const Graph& source = joint.graph;
  Graph target;
  ir::Values copies(source.size());
  for (const int leaf : leaves) copies[leaf] = target.add_input(source[leaf].type);
  const auto is_there = [&](int id) { return bool(copies[id]); };
  const auto provide = [&](int wanted) {
    for (const int id : ir::ancestors(source, {wanted}, is_there)) {
      if (is_there(id)) continue;
      ir::Values operands;
      for (const int operand : source[id].operands) operands.push_back(copies[operand]);
      copies[id] = target.add(source[id].primitive, operands, source[id].type);
    }
    return copies[wanted];
  };
  for (const int id : ir::ancestors(source, joint.roots, is_there)) {
    if (id >= joint.backward_begin) provide(id);
  }
  for (const int root : joint.roots) target.add_output(provide(root));
  return target;
}

}  // namespace mxrt::compiler

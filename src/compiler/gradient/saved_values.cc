#include "compiler/gradient/saved_values.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

using ir::Graph;
using ir::Ids;
namespace match = ir::match;

bool is_free(const Graph& graph, int id) {
  const ir::Node& node = graph[id];
  return is_widening(graph, id) || ir::is_view(node.primitive) ||
         ir::is<ir::Constant, ir::Argument>(node.primitive);
}

/// With recomputation, what is not kept even where it passes a cut.
bool is_always_derived(const Graph& graph, int id) {
  return is_free(graph, id) || is_extreme(graph[id]) ||
         ir::has_several_results(graph[id].primitive);
}

Ids read_by_backward(const JointGraph& joint, const std::function<bool(int)>& is_kept) {
  Ids found = ir::ancestors(joint.graph, joint.gradients(), is_kept);
  erase_if(found, [&](int id) { return !is_kept(id); });
  return found;
}

/// Leaves out the operands of products that a short loop can derive from other saved values, such
/// as the result of GELU. Beside the product, that loop costs little.
Ids without_cheap_factors(const JointGraph& joint, Ids saved) {
  const Graph& graph = joint.graph;
  std::vector<bool> kept(graph.size());
  for (const int id : saved) kept[id] = true;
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
    const int id = match::behind(match::kView, graph, graph[product].operands[0]);
    constexpr int kMostNodes = 32;
    budget = kMostNodes;
    if (kept[id] && is_derived(id)) kept[id] = false;
  }
  erase_if(saved, [&](int id) { return !kept[id]; });
  return saved;
}

/// The last forward node that reads each one, be it through nodes that are always derived.
Ids last_readers(const JointGraph& joint) {
  Ids last(joint.backward_begin);
  for (int id = joint.backward_begin - 1; id >= 0; --id) {
    for (const int operand : joint.graph[id].operands)
      last[operand] = std::max(last[operand], is_always_derived(joint.graph, id) ? last[id] : id);
  }
  return last;
}

/// The nodes that begin a stretch. Each lies where little passes, such as between two layers.
Ids choose_cuts(const JointGraph& joint, const Ids& saved, const Ids& last_reader) {
  const Graph& graph = joint.graph;
  const int first = graph.input_count();
  // For a cut before each node: the bytes that pass over it, and those of the saved values before
  // it.
  Ints passing(joint.backward_begin + 1);
  Ints behind(joint.backward_begin + 1);
  for (int id = first; id < joint.backward_begin; ++id) {
    if (is_always_derived(graph, id) || last_reader[id] < id) continue;
    passing[id + 1] += graph[id].type.bytes();
    passing[last_reader[id] + 1] -= graph[id].type.bytes();
  }
  for (const int id : saved) behind[id + 1] = id < first ? 0 : graph[id].type.bytes();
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

bool may_join_product(const Graph& graph, int id) {
  return match::either(match::call(ir::Fn::add), match::call(ir::Fn::subtract),
                       match::node<ir::Reshape>())(graph, id);
}

/// The products, with what is added to them, that the backward pass computes again for fewer
/// readers. Several readers kept the back end from claiming them, which would now give them other
/// bits.
std::vector<bool> find_newly_fusable(const JointGraph& joint, const Ids& computed) {
  const Graph& graph = joint.graph;
  const std::vector<int> uses = ir::count_uses(graph);
  std::vector<int> uses_left(graph.size());
  std::vector<bool> fusable(graph.size());
  for (const int id : computed) {
    if (id >= joint.backward_begin) break;
    fusable[id] = ir::is<ir::MatMul, ir::Convolution>(graph[id].primitive);
    for (const int operand : graph[id].operands) {
      ++uses_left[operand];
      if (fusable[operand] && may_join_product(graph, id)) fusable[id] = true;
    }
  }
  for (const int id : computed) fusable[id] = fusable[id] && uses[id] > 1 && uses_left[id] <= 1;
  return fusable;
}

}  // namespace

bool is_extreme(const ir::Node& node) {
  if (const auto* pool = std::get_if<ir::Pool>(&node.primitive))
    return pool->reducer == ir::Reducer::kMax;
  const auto* reduce = std::get_if<ir::Reduce>(&node.primitive);
  return reduce != nullptr &&
         (reduce->reducer == ir::Reducer::kMax || reduce->reducer == ir::Reducer::kMin);
}

Ids find_saved_values(const JointGraph& joint, Saving saving) {
  const auto takes_memory = [&](int id) {
    return id < joint.backward_begin && !is_free(joint.graph, id);
  };
  Ids saved = read_by_backward(joint, takes_memory);
  if (saving == Saving::kAll) return saved;
  if (saving == Saving::kFewer) return without_cheap_factors(joint, std::move(saved));
  const Ids last_reader = last_readers(joint);
  const Ids cuts = choose_cuts(joint, saved, last_reader);
  return read_by_backward(joint, [&](int id) {
    if (id < joint.graph.input_count()) return true;
    if (id >= joint.backward_begin || is_always_derived(joint.graph, id)) return false;
    const auto next_cut = std::ranges::upper_bound(cuts, id);
    // A sum is small, and its bits depend on the loop that it shares.
    return ir::is<ir::Reduce>(joint.graph[id].primitive) ||
           (next_cut != cuts.end() && last_reader[id] >= *next_cut);
  });
}

Graph extract_backward(const JointGraph& joint, const Ids& leaves) {
  const Graph& source = joint.graph;
  Graph target;
  ir::Copier to(source, target);
  to.add_inputs(leaves);
  const auto is_there = [&](int id) { return bool(to[id]); };
  Ids roots = joint.gradients();
  erase_if(roots, [&](int id) { return joint.is_head_gradient(id); });
  Ids computed = ir::ancestors(source, roots, is_there);
  erase_if(computed, is_there);
  const std::vector<bool> newly_fusable = find_newly_fusable(joint, computed);
  const auto provide = [&](int wanted) {
    for (const int id : ir::ancestors(source, {wanted}, is_there)) {
      if (is_there(id)) continue;
      target.set_layer(source[id].layer);
      ir::Values operands = to.operands(id);
      for (size_t i = 0; i < operands.size(); ++i) {
        // A cast to the same dtype changes nothing, and nothing joins a product through it.
        if (newly_fusable[source[id].operands[i]] && may_join_product(source, id))
          operands[i] = target.add(ir::Cast{}, {operands[i]}, operands[i].type());
      }
      to.bind(id, target.add_copy(source, id, operands));
    }
    return to[wanted];
  };
  for (const int id : computed) {
    if (id >= joint.backward_begin) provide(id);
  }
  for (const int root : roots) target.add_output(provide(root));
  return target;
}

}  // namespace mxrt::compiler

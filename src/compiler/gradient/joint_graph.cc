#include "compiler/gradient/joint_graph.h"

#include <unordered_map>

#include "compiler/gradient/saved_values.h"
#include "ir/gradient.h"
#include "ir/match.h"

namespace mxrt::compiler {

using ir::Ids;
using ir::match::behind;

namespace {

/// From all the leaves that the gradients reach, in order.
Cut cut_at(const JointGraph& joint, const Ids& reached, const std::function<Saved(int)>& save) {
  Cut cut{{}, {}, std::vector<bool>(joint.output_count)};
  for (const int id : reached) {
    if (joint.is_head_gradient(id)) {
      cut.reads_head_gradient[id - joint.input_count] = true;
    } else {
      cut.saved.push_back(save(id));
      cut.leaves.push_back(id);
    }
  }
  for (const int id : joint.head_gradients()) cut.leaves.push_back(id);
  return cut;
}

}  // namespace

JointGraph differentiate(const ir::Graph& function, int output_count, std::span<const int> wanted) {
  JointGraph joint{{}, function.input_count(), output_count, static_cast<int>(wanted.size()), 0};
  ir::Graph& graph = joint.graph;
  ir::Values inputs;
  for (int id = 0; id < joint.input_count; ++id)
    inputs.push_back(graph.add_input(function[id].type));
  for (int i = 0; i < output_count; ++i) graph.add_input(function[function.outputs()[i]].type);
  ir::Values results = ir::inline_graph(function, inputs, graph);
  for (const ir::Value result : results) graph.add_output(result);
  results.resize(output_count);
  joint.backward_begin = graph.size();
  for (const ir::Value gradient : ir::gradients(results, graph.values(joint.head_gradients()),
                                                graph.values({wanted.begin(), wanted.end()})))
    graph.add_output(gradient);
  return joint;
}

Cut cut_at_ends(const JointGraph& joint) {
  const ir::Graph& graph = joint.graph;
  std::vector<int> output_at(graph.size(), -1);
  for (int i = joint.output_count - 1; i >= 0; --i) {
    const int id = graph.outputs()[i];
    if (!is_extreme(graph[behind(ir::match::kView, graph, id)])) output_at[id] = i;
  }
  const auto is_at_hand = [&](int id) { return id < graph.input_count() || output_at[id] >= 0; };
  Ids reached = ir::ancestors(graph, joint.gradients(), is_at_hand);
  erase_if(reached, std::not_fn(is_at_hand));
  return cut_at(joint, reached, [&](int id) {
    return id < joint.input_count ? Saved{false, id} : Saved{true, output_at[id]};
  });
}

Cut cut_at_saved_values(const JointGraph& joint, const Ids& updated_inputs, Saving saving,
                        Ids& outputs) {
  const Ids& all = joint.graph.outputs();
  outputs.assign(all.begin(), all.begin() + joint.output_count);
  std::unordered_map<int, int> output_holding;
  for (int i = 0; i < joint.output_count; ++i)
    output_holding.emplace(behind(ir::match::node<ir::Reshape>(), joint.graph, outputs[i]), i);
  std::vector<bool> is_updated(joint.input_count);
  for (const int input : updated_inputs) is_updated[input] = true;
  Cut cut = cut_at(joint, find_saved_values(joint, saving), [&](int id) {
    if (id < joint.input_count && !is_updated[id]) return Saved{false, id};
    const auto [holder, is_new] = output_holding.emplace(id, static_cast<int>(outputs.size()));
    if (is_new) outputs.push_back(id);
    return Saved{true, holder->second};
  });
  outputs.insert(outputs.end(), all.begin() + joint.output_count, all.end() - joint.gradient_count);
  return cut;
}

}  // namespace mxrt::compiler

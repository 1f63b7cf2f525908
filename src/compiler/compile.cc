#include "compiler/compile.h"

#include "compiler/gradient/saved_values.h"
#include "compiler/passes.h"
#include "compiler/stable_value.h"
#include "compiler/trace.h"

namespace mxrt::compiler {

using ir::Graph;

Plan compile(Graph graph, Interface interface, const Options& options, const Names& names) {
  Backend& backend = *options.backend;
  const bool fuses = options.optimization == Optimization::kFull;
  interface.inputs.resize(graph.input_count());
  interface.outputs.resize(graph.outputs().size());
  Trace trace(options, names);

  make_integer_products(graph, fuses ? &backend : nullptr);
  trace.after("integer products", graph);
  decompose_unless(graph, [&](const ir::Node& node, const ir::Values& operands) {
    return options.optimization != Optimization::kDecomposed && backend.accepts(node, operands);
  });
  trace.after("decompose", graph);
  graph = simplify(graph);
  trace.after("simplify", graph);
  std::vector<Recipe> recipes;
  if (fuses) {
    fold_into_weights(graph, interface);
    trace.after("fold into weights", graph);
    claim_subgraphs(graph, interface, backend);
    trace.after("claim subgraphs", graph);
    recipes = hoist_stable_work(graph, interface, backend);
    trace.after("hoist", graph);
  }
  const Fusion fusion = fuse_loops(graph, fuses);
  trace.after("fuse loops");
  Schedule schedule = make_schedule(graph, fusion, interface, backend);
  trace.after("schedule");
  if (fuses) {
    fuse_rows(schedule, backend.longest_row());
    trace.after("fuse rows");
    batch_loops(schedule, backend.room_for_batch());
    trace.after("batch loops");
  }
  for (Step& step : schedule.steps) step.recurs = options.recurs;
  Kernels kernels = make_kernels(schedule, backend);
  trace.after("make kernels");
  std::vector<Hoisted> hoisted =
      share_stable_values(std::move(recipes), interface, schedule, kernels, backend);
  trace.after("share hoisted values");
  plan_memory(schedule, kernels);
  trace.after("plan memory", schedule, kernels);
  return {backend, std::move(schedule), std::move(kernels), std::move(hoisted)};
}

namespace {

/// The graph's outputs are the function's, then its updates.
Graph lower(const ir::Function& function, const std::vector<TensorType>& inputs,
            const Request& request, Compiled& result) {
  Graph graph;
  ir::Values values;
  for (const TensorType& type : inputs) values.push_back(graph.add_input(type));
  ir::Call call(graph, std::move(values), request.mode);
  for (const ir::Value output : function.build(call)) graph.add_output(output);
  result.output_count = graph.outputs().size();
  result.random_streams = graph.random_streams();
  require(request.replaces.empty() || request.replaces.size() == result.output_count,
          function.name(), ": it has ", result.output_count, " outputs, but out holds ",
          request.replaces.size(), " arrays");
  for (const auto& [input, value] : call.updates()) {
    result.forward.updates.push_back(static_cast<int>(input));
    graph.add_output(value);
  }
  return graph;
}

/// The graph's outputs are the function's, then values to keep, then updates.
void compile_forward(Graph graph, std::span<const uint64_t> parameters, const Request& request,
                     Compiled& result) {
  Program& forward = result.forward;
  Interface interface{std::vector<Interface::Input>(graph.input_count()), {}};
  for (size_t i = 0; i < std::min(parameters.size(), interface.inputs.size()); ++i)
    interface.inputs[i].parameter = parameters[i];
  forward.replaces.assign(request.replaces.begin(), request.replaces.end());
  forward.replaces.resize(graph.outputs().size() - forward.updates.size(), -1);
  for (size_t i = 0; i < forward.replaces.size(); ++i) {
    forward.outputs.push_back(graph[graph.outputs()[i]].type);
    interface.outputs.push_back(
        {.any_layout = i >= result.output_count, .replaces = forward.replaces[i]});
  }
  for (const int input : forward.updates) {
    interface.inputs[input].parameter = 0;
    interface.outputs.push_back({.replaces = input});
  }
  const std::vector<int> uses = ir::count_uses(graph);
  for (int input = 0; input < graph.input_count(); ++input) {
    if (uses[input] == 0) forward.unread.push_back(input);
  }
  if (!request.skip_forward)
    forward.plan = compile(std::move(graph), std::move(interface), request.options, forward.names);
}

Program compile_backward(const JointGraph& joint, const ir::Ids& leaves, const Interface& interface,
                         const Options& options, const Names& forward) {
  Program program{.names = {"the gradient of " + forward.graph, forward.layers},
                  .is_gradient = true};
  Trace trace(options, program.names);
  Graph graph = extract_backward(joint, leaves);
  widen_sums(graph);
  trace.after("extract backward", graph);
  for (const int id : graph.outputs()) program.outputs.push_back(graph[id].type);
  program.replaces.resize(program.outputs.size(), -1);
  program.plan = compile(std::move(graph), interface, options, program.names);
  return program;
}

void compile_with_gradient(const Graph& graph, bool recompute, const Request& request, Trace& trace,
                           Compiled& result) {
  result.derivative = std::make_unique<Derivative>();
  Derivative& derivative = *result.derivative;
  derivative.input_count = graph.input_count();
  derivative.wanted.assign(request.wanted.begin(), request.wanted.end());

  // This one keeps the gradient rules, to be differentiated again.
  const auto ruled = std::make_shared<JointGraph>(
      differentiate(graph, static_cast<int>(result.output_count), request.wanted));
  Cut ends = cut_at_ends(*ruled);
  derivative.reads_head_gradient = std::move(ends.reads_head_gradient);
  derivative.saved_for_recording = std::move(ends.saved);
  derivative.recordable.set([ruled, leaves = std::move(ends.leaves)] {
    return ir::extract(ruled->graph, leaves, ruled->gradients());
  });
  trace.after("differentiate", ruled->graph);

  // Merging backward nodes too would keep values that gradient rules chose to compute again.
  const auto joint = std::make_shared<JointGraph>(JointGraph{
      {}, ruled->input_count, ruled->output_count, ruled->gradient_count, ruled->backward_begin});
  joint->graph = simplify(ruled->graph, joint->backward_begin);
  for (const int id : joint->gradients())
    derivative.passed_through.push_back(joint->is_head_gradient(id) ? id - joint->input_count : -1);
  ir::Ids outputs;
  const Cut cut = cut_at_saved_values(*joint, result.forward.updates, recompute, outputs);
  derivative.saved = cut.saved;
  Graph forward = ir::extract(joint->graph, ir::id_range(0, joint->input_count), outputs);
  trace.after("choose saved values", forward);
  compile_forward(std::move(forward), {}, request, result);

  Interface interface;
  for (const auto& [is_output, index] : cut.saved) {
    const bool has_own_layout = is_output && index >= joint->output_count;
    interface.inputs.push_back(
        {has_own_layout ? result.forward.plan.value().output_strides(index) : Ints()});
  }
  derivative.program.set(
      [=, leaves = cut.leaves, options = request.options, names = result.forward.names] {
        return compile_backward(*joint, leaves, interface, options, names);
      });
  // A backward plan has about twice the kernels.
  result.bytes = int64_t{sizeof(ir::Node)} * ruled->graph.size() +
                 (result.forward.plan ? 2 * result.forward.plan->description_bytes() : 0);
}

}  // namespace

Compiled compile(const ir::Function& function, const std::vector<TensorType>& inputs,
                 std::span<const uint64_t> parameters, const Request& request) {
  Compiled result{{{function.name(), function.layers()}}};
  Trace trace(request.options, result.forward.names);
  Graph graph = lower(function, inputs, request, result);
  trace.after("lower", graph);
  if (request.options.optimization == Optimization::kFull) {
    find_attention(graph);
    trace.after("find attention", graph);
    pool_first(graph);
    trace.after("pool first", graph);
  }
  if (request.wanted.empty()) {
    compile_forward(std::move(graph), parameters, request, result);
  } else {
    compile_with_gradient(graph, function.recomputes(), request, trace, result);
  }
  if (result.forward.plan) result.bytes += result.forward.plan->description_bytes();
  return result;
}

}  // namespace mxrt::compiler

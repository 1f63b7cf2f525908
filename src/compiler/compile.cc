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
  const Fusion fusion = fuse_loops(graph, fuses, fuses && backend.compiles_loops());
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
  if (fuses) chain_steps(schedule, kernels, backend);
  trace.after("chain steps");
  // A GPU's graphs cannot hold the kernels that touch an output at a new address.
  if (fuses && backend.is_host()) work_in_outputs(schedule);
  plan_memory(schedule, kernels);
  trace.after("plan memory", schedule, kernels);
  return {backend, std::move(schedule), std::move(kernels), std::move(hoisted)};
}

namespace {

/// Compiles a program's plan for some inputs that are channels-last, and outputs that may be.
void compile_program(Graph graph, Interface interface, const ChannelsLast& layouts,
                     const Options& options, Program& program) {
  const auto strides = [](const Shape& shape) {
    return dense_strides(shape, channels_last(std::ssize(shape)));
  };
  for (const int input : layouts.inputs) {
    if (std::ranges::count(program.updates, input) > 0) continue;
    // What is derived from a parameter is shared with plans that take it as row-major.
    if (interface.inputs[input].parameter != 0) continue;
    interface.inputs[input].strides = strides(graph[input].type.shape);
    program.channels_last.inputs.push_back(input);
  }
  interface.outputs.resize(graph.outputs().size());
  ir::Ids freed;
  if (!layouts.inputs.empty() ||
      graph.any_node(
          ir::is<ir::Convolution, ir::ConvolutionDataGradient, ir::Pool, ir::PoolGradient>)) {
    for (const int output : layouts.outputs) {
      // A saved value is read in the shape that it had before it was reshaped.
      const ir::Node& node = graph[graph.outputs()[output]];
      if (node.type.shape.size() < 3 || node.type.size() == 0 ||
          ir::is<ir::Reshape>(node.primitive) ||
          is_dense({.shape = node.type.shape, .strides = strides(node.type.shape)},
                   row_major(std::ssize(node.type.shape))))
        continue;
      interface.outputs[output].may_be_channels_last = true;
      freed.push_back(output);
    }
  }
  const Plan& plan =
      program.plan.emplace(compile(std::move(graph), std::move(interface), options, program.names));
  for (const int output : freed) {
    if (plan.output_strides(output) == strides(program.outputs[output].shape))
      program.channels_last.outputs.push_back(output);
  }
}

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
  if (request.skip_forward) return;
  const int freed = request.frees_layouts ? static_cast<int>(result.output_count) : 0;
  compile_program(
      std::move(graph), std::move(interface),
      {{request.channels_last.begin(), request.channels_last.end()}, ir::id_range(0, freed)},
      request.options, forward);
}

Program compile_backward(const JointGraph& joint, const ir::Ids& leaves, const Interface& interface,
                         const ChannelsLast& layouts, const Options& options,
                         const Names& forward) {
  Program program{.names = {"the gradient of " + forward.graph, forward.layers},
                  .is_gradient = true};
  Trace trace(options, program.names);
  Graph graph = extract_backward(joint, leaves);
  widen_sums(graph);
  trace.after("extract backward", graph);
  for (const int id : graph.outputs()) program.outputs.push_back(graph[id].type);
  program.replaces.resize(program.outputs.size(), -1);
  compile_program(std::move(graph), interface, layouts, options, program);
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
  Saving saving = recompute ? Saving::kCutsOnly : Saving::kFewer;
  if (!recompute && request.options.backend->compiles_loops()) {
    saving = Saving::kAll;
    if (request.options.optimization == Optimization::kFull) derive_saved_values(*joint);
  }
  for (const int id : joint->gradients())
    derivative.passed_through.push_back(joint->is_head_gradient(id) ? id - joint->input_count : -1);
  ir::Ids outputs;
  const Cut cut = cut_at_saved_values(*joint, result.forward.updates, saving, outputs);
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
  interface.inputs.resize(cut.leaves.size());
  const auto make = [=, leaves = cut.leaves, options = request.options,
                     names = result.forward.names](const ChannelsLast& layouts) {
    return compile_backward(*joint, leaves, interface, layouts, options, names);
  };
  derivative.program.set([make] { return make({}); });
  if (request.frees_layouts) derivative.make_variant = make;
  // A backward plan has about twice the kernels.
  result.bytes = int64_t{sizeof(ir::Node)} * ruled->graph.size() +
                 (result.forward.plan ? 2 * result.forward.plan->description_bytes() : 0);
}

}  // namespace

std::shared_ptr<const Program> Derivative::program_for(const ChannelsLast& layouts) const {
  if (!make_variant || (layouts.inputs.empty() && layouts.outputs.empty())) return program();
  std::unique_lock lock(variants_mutex);
  const auto [variant, is_new] = variants.try_emplace({layouts.inputs, layouts.outputs});
  if (is_new) variant->second.set([this, layouts] { return make_variant(layouts); });
  lock.unlock();
  return variant->second();
}

Compiled compile(const ir::Function& function, const std::vector<TensorType>& inputs,
                 std::span<const uint64_t> parameters, const Request& request) {
  Compiled result{{{function.name(), function.layers()}}};
  Trace trace(request.options, result.forward.names);
  Graph graph = lower(function, inputs, request, result);
  trace.after("lower", graph);
  if (request.options.optimization == Optimization::kFull) {
    find_attention(graph, request.wanted);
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

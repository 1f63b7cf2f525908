#include "compiler/plan.h"

#include <algorithm>

#include "base/inline_vector.h"
#include "base/interrupt.h"
#include "compiler/passes.h"
#include "compiler/stable_value.h"
#include "ir/decompose.h"

namespace mxrt::compiler {
namespace {

template <class Predicate>
bool any_node(const ir::Graph& graph, const Predicate& predicate) {
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    if (predicate(graph[id].primitive)) return true;
  }
  return false;
}

ir::Graph optimize(const ir::Graph& source, const Interface& interface, const Backend& backend,
                   Optimization optimization) {
  const auto keep = [&](const ir::Node& node, const ir::Values& operands) {
    return optimization != Optimization::kDecomposed && backend.accepts(node, operands);
  };
  ir::Graph graph =
      any_node(source, ir::is_heavy) ? simplify(decompose_unless(source, keep)) : simplify(source);
  if (optimization != Optimization::kFull) return graph;
  if (any_node(graph, ir::is<ir::RecurrenceGradient>)) graph = trim_gradients(graph);
  if (any_node(graph, ir::is<ir::Convolution, ir::MatMul>))
    return fuse_epilogues(graph, interface, backend);
  return graph;
}

bool may_be_out_of_range(const ir::Primitive& primitive) {
  if (const auto* gather = std::get_if<ir::Gather>(&primitive)) return !gather->in_range;
  const auto* scatter = std::get_if<ir::Scatter>(&primitive);
  return scatter != nullptr && !scatter->in_range;
}

bool copies_onto_itself(const Step& step, const std::vector<Buffer>& buffers) {
  const auto* loop = std::get_if<Loop>(&step.work);
  return loop != nullptr && loop->is_copy() && same_positions(step.inputs[0], step.outputs[0]) &&
         buffers[step.inputs[0].buffer].same_memory(buffers[step.outputs[0].buffer]);
}

}  // namespace

Plan::Plan(const ir::Graph& graph, Interface interface, Backend& backend, Optimization optimization)
    : backend_(&backend) {
  interface.inputs.resize(graph.input_count());
  interface.outputs.resize(graph.outputs().size());
  ir::Graph optimized = optimize(graph, interface, backend, optimization);
  checks_indices_ = any_node(optimized, may_be_out_of_range);
  const bool fuse = optimization == Optimization::kFull;
  const auto is_stable = [](const Interface::Input& input) { return input.parameter != 0; };
  std::vector<Recipe> recipes;
  if (fuse && std::any_of(interface.inputs.begin(), interface.inputs.end(), is_stable)) {
    recipes = hoist_stable_work(optimized, interface, backend);
  }
  Schedule schedule =
      make_schedule(optimized, fuse_loops(optimized, fuse), interface, backend.preferences());

  std::vector<std::unique_ptr<Kernel>> kernels;
  std::vector<std::shared_ptr<const Packing>> packings(recipes.size());
  Ints scratch_bytes;
  for (const Step& step : schedule.steps) {
    kernels.push_back(backend.make_kernel(step));
    scratch_bytes.push_back(kernels.back()->scratch_bytes());
    if (step.packed_weight)
      packings[step.inputs[1].buffer - graph.input_count()] = kernels.back()->packing();
  }
  for (size_t i = 0; i < recipes.size(); ++i) {
    const auto& [recipe, sources] = recipes[i];
    std::vector<uint64_t> numbers;
    for (const int source : sources) numbers.push_back(interface.inputs[source].parameter);
    auto value = StableValue::shared(std::move(numbers), recipe, packings[i], backend);
    Interface::Input& input = interface.inputs[graph.input_count() + i];
    input.parameter = value->number();
    if (!input.packed && value.use_count() == 1)
      own_hoisted_bytes_ += recipe[recipe.outputs()[0]].type.bytes();
    hoisted_.push_back({std::move(value), sources});
  }

  const Workspace workspace = plan_memory(schedule, scratch_bytes);
  for (size_t index = 0; index < kernels.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (copies_onto_itself(step, schedule.buffers)) continue;
    PlannedLaunch launch{
        std::move(kernels[index]), {}, workspace.scratch_offsets[index], kind_of(step)};
    for (const auto* views : {&step.inputs, &step.outputs}) {
      for (const View& view : *views) {
        const Buffer& buffer = schedule.buffers[view.buffer];
        const int64_t offset = view.offset * size_of(view.dtype);
        launch.operands.push_back(
            buffer.kind == Buffer::Kind::kTemporary
                ? Address{buffer.kind, 0, buffer.place + offset}
                : Address{buffer.kind, static_cast<size_t>(buffer.place), offset});
        traffic_ = std::min(traffic_ + view.size() * size_of(view.dtype), int64_t{1} << 60);
      }
    }
    launches_.push_back(std::move(launch));
  }
  std::vector<bool> touched_later(graph.outputs().size());
  for (auto launch = launches_.rbegin(); launch != launches_.rend(); ++launch) {
    for (const Address& address : launch->operands) {
      if (address.kind != Buffer::Kind::kOutput || touched_later[address.index]) continue;
      touched_later[address.index] = true;
      launch->last_to_touch.push_back(address.index);
    }
  }
  captures_ = backend.new_captures(launches_.size());
  workspace_bytes_ = workspace.bytes;
  output_strides_ = std::move(schedule.output_strides);
}

void Plan::run(std::span<const Tensor> inputs, std::span<std::byte* const> outputs,
               const Arguments& arguments, Observers observers) const {
  if (hoisted_.empty()) {
    launch_all(inputs, outputs, arguments, observers);
    return;
  }
  std::vector<Tensor> all(inputs.begin(), inputs.end());
  std::vector<std::shared_ptr<const Memory>> held;
  InlineVector<Tensor> operands;
  for (const auto& [value, sources] : hoisted_) {
    operands.clear();
    for (const int source : sources) operands.push_back(all[source]);
    auto [memory, version] = value->get(operands);
    all.push_back({memory->data(), version});
    held.push_back(std::move(memory));
  }
  launch_all(all, outputs, arguments, observers);
}

void Plan::launch_all(std::span<const Tensor> inputs, std::span<std::byte* const> outputs,
                      const Arguments& arguments, Observers observers) const {
  // A GPU's kernels are only queued here, perhaps into a graph capture.
  const bool stoppable = launches_.size() > 1 && backend_->is_host();
  const auto body = [&](std::byte* workspace) {
    InlineVector<std::byte*> operands;
    for (const PlannedLaunch& launch : launches_) {
      if (stoppable) stop_if_interrupted();
      operands.clear();
      for (const Address& address : launch.operands) {
        std::byte* base = workspace;
        if (address.kind == Buffer::Kind::kInput) base = inputs[address.index].data;
        if (address.kind == Buffer::Kind::kOutput) base = outputs[address.index];
        operands.push_back(base + address.offset);
      }
      const auto run = [&] {
        launch.kernel->run({operands, workspace + launch.scratch_offset, arguments});
      };
      observers.wrapper == nullptr ? run()
                                   : (*observers.wrapper)(launch.kind, launch.kernel->detail, run);
      if (observers.output_done == nullptr) continue;
      for (const size_t output : launch.last_to_touch) (*observers.output_done)(output);
    }
  };
  const bool observed = observers.wrapper != nullptr || observers.output_done != nullptr;
  backend_->execute({std::cref(body), workspace_bytes_, traffic_, inputs, outputs, arguments,
                     observed ? nullptr : captures_.get(), checks_indices_});
}

}  // namespace mxrt::compiler

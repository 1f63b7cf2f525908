#include "compiler/plan.h"

#include <algorithm>

#include "base/inline_vector.h"
#include "base/interrupt.h"
#include "compiler/stable_value.h"

namespace mxrt::compiler {
namespace {

bool checks_indices(const Step& step) {
  const auto* primitive = std::get_if<ir::Primitive>(&step.work);
  return primitive != nullptr &&
         ir::match_kind(
             *primitive,
             [](const ir::OneOf<ir::Gather, ir::Scatter> auto& p) { return !p.in_range; },
             [](const auto&) { return false; });
}

/// For each input, and then each output.
std::vector<Reach> find_reaches(const Schedule& schedule, size_t outputs) {
  // The inputs are the first buffers, and a later one of that kind is an output in their memory.
  int64_t inputs = 0;
  for (const Buffer& buffer : schedule.buffers) {
    if (buffer.kind == Buffer::Kind::kInput) inputs = std::max(inputs, buffer.place + 1);
  }
  std::vector<Reach> reaches(inputs + outputs);
  for (const Step& step : schedule.steps) {
    for (const auto* views : {&step.inputs, &step.outputs}) {
      for (const View& view : *views) {
        const Buffer& buffer = schedule.buffers[view.buffer];
        if (buffer.kind == Buffer::Kind::kTemporary) continue;
        Reach& reach = reaches[buffer.place + (buffer.kind == Buffer::Kind::kOutput ? inputs : 0)];
        reach = {buffer.bytes, reach.is_written || views == &step.outputs};
      }
    }
  }
  return reaches;
}

}  // namespace

Plan::Plan(Backend& backend, Schedule schedule, Kernels kernels, std::vector<Hoisted> hoisted)
    : backend_(&backend),
      hoisted_(std::move(hoisted)),
      output_strides_(std::move(schedule.output_strides)),
      workspace_bytes_(schedule.workspace_bytes),
      checks_indices_(std::ranges::any_of(schedule.steps, checks_indices)) {
  size_t parts = 0;
  launches_.reserve(kernels.size());
  for (size_t index = 0; index < kernels.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (schedule.copies_onto_itself(step)) continue;
    PlannedLaunch launch{
        std::move(kernels[index]), {}, schedule.scratch_offsets[index], kind_of(step), step.layers};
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
    const auto* loops = std::get_if<Loops>(&step.work);
    parts += loops != nullptr ? loops->size() : 1;
    is_provisional_ |= launch.kernel->is_provisional;
    launches_.push_back(std::move(launch));
  }
  std::vector<bool> touched_later(output_strides_.size());
  for (auto launch = launches_.rbegin(); launch != launches_.rend(); ++launch) {
    for (const Address& address : launch->operands) {
      if (address.kind != Buffer::Kind::kOutput || touched_later[address.index]) continue;
      touched_later[address.index] = true;
      launch->last_to_touch.push_back(address.index);
    }
  }
  captures_ =
      backend.new_captures(parts, [&] { return find_reaches(schedule, output_strides_.size()); });
}

int64_t Plan::own_hoisted_bytes() const {
  int64_t bytes = 0;
  for (const Hoisted& hoisted : hoisted_) bytes += hoisted.own_bytes;
  return bytes;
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
  for (const auto& [value, sources, own_bytes] : hoisted_) {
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
  const auto launch_from = [&](const auto& input, std::span<std::byte* const> results,
                               std::byte* workspace) {
    InlineVector<std::byte*> operands;
    for (const PlannedLaunch& launch : launches_) {
      if (stoppable) stop_if_interrupted();
      operands.clear();
      for (const Address& address : launch.operands) {
        std::byte* base = workspace;
        if (address.kind == Buffer::Kind::kInput) base = input(address.index);
        if (address.kind == Buffer::Kind::kOutput) base = results[address.index];
        operands.push_back(base + address.offset);
      }
      const auto run = [&] {
        launch.kernel->run({operands, workspace + launch.scratch_offset, arguments});
      };
      observers.wrapper == nullptr
          ? run()
          : (*observers.wrapper)(launch.kind, launch.kernel->detail, launch.layers, run);
      if (observers.output_done == nullptr) continue;
      for (const size_t output : launch.last_to_touch) (*observers.output_done)(output);
    }
  };
  const auto body = [&](std::byte* workspace) {
    launch_from([&](size_t i) { return inputs[i].data; }, outputs, workspace);
  };
  const auto elsewhere = [&](std::span<std::byte* const> addresses, std::byte* workspace) {
    launch_from([&](size_t i) { return addresses[i]; }, addresses.subspan(inputs.size()),
                workspace);
  };
  const bool observed = observers.wrapper != nullptr || observers.output_done != nullptr;
  backend_->execute({std::cref(body), workspace_bytes_, traffic_, inputs, outputs, arguments,
                     observed ? nullptr : captures_.get(), checks_indices_, std::cref(elsewhere)});
}

}  // namespace mxrt::compiler

// A loop moves up to an earlier one like it, if nothing between them shares memory with it. First,
// those that only deliver results move down to meet each other.

#include <map>
#include <set>

#include "base/key.h"
#include "compiler/passes.h"
#include "compiler/schedule/hazards.h"

namespace mxrt::compiler {
namespace {

/// Equal for loops that differ only in their sizes and numbers. Empty for a step that stays alone.
std::string likeness(const Step& step, const Schedule& schedule) {
  constexpr size_t kLongestProgram = 128;
  const auto* loop = std::get_if<Loop>(&step.work);
  if (loop == nullptr || loop->holds_rows || loop->program.size() > kLongestProgram) return "";
  // Such a copy may be left out, once its output has been placed over its input.
  const auto is_temporary = [&](const View& view) {
    return schedule.buffers[view.buffer].kind == Buffer::Kind::kTemporary;
  };
  if (loop->is_copy() && same_positions(step.inputs[0], step.outputs[0]) &&
      (schedule.copies_onto_itself(step) ||
       (is_temporary(step.inputs[0]) && is_temporary(step.outputs[0]))))
    return "";
  std::string key;
  for (const auto& [primitive, operands, dtype] : loop->program) {
    append_key(key,
               ir::is<ir::Elementwise>(primitive) ? ir::hash_of(primitive) : primitive.index());
    if (const auto* reduce = std::get_if<ir::Reduce>(&primitive)) append_key(key, reduce->reducer);
    append_key(key, operands);
    append_key(key, dtype);
  }
  for (const auto& [instruction, reducer] : loop->results) {
    append_key(key, instruction);
    append_key(key, reducer);
  }
  return key;
}

void join(Step& batch, Step step) {
  if (auto* first = std::get_if<Loop>(&batch.work)) batch.work = Loops{std::move(*first)};
  std::get<Loops>(batch.work).push_back(std::move(std::get<Loop>(step.work)));
  batch.inputs.insert(batch.inputs.end(), step.inputs.begin(), step.inputs.end());
  batch.outputs.insert(batch.outputs.end(), step.outputs.begin(), step.outputs.end());
  for (const int layer : step.layers) add_layer(batch.layers, layer);
}

/// As for the gradients of weights, which are cast or transposed. `room` bounds the temporaries
/// that wait, and so also how late other ranks get those gradients.
void gather_deliveries(Schedule& schedule, int64_t room) {
  std::vector<size_t> last_use(schedule.buffers.size());
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    for (const View* view : schedule.steps[index].operands()) last_use[view->buffer] = index;
  }
  std::vector<Step> steps;
  std::vector<Step> waiting;
  int64_t held = 0;
  const auto release = [&] {
    std::ranges::move(std::exchange(waiting, {}), std::back_inserter(steps));
    held = 0;
  };
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    Step& step = schedule.steps[index];
    const auto ends_here = [&](const View& view, Buffer::Kind kind) {
      return schedule.buffers[view.buffer].kind == kind && last_use[view.buffer] == index;
    };
    const bool delivers = std::holds_alternative<Loop>(step.work) && step.inputs.size() == 1 &&
                          step.outputs.size() == 1 &&
                          ends_here(step.inputs[0], Buffer::Kind::kTemporary) &&
                          ends_here(step.outputs[0], Buffer::Kind::kOutput);
    const int64_t bytes = delivers ? schedule.buffers[step.inputs[0].buffer].bytes : room;
    (bytes < room ? waiting : steps).push_back(std::move(step));
    if (bytes >= room) continue;
    held += bytes;
    if (held >= room) release();
  }
  release();
  schedule.steps = std::move(steps);
}

}  // namespace

void batch_loops(Schedule& schedule, int64_t room) {
  if (room == 0 || schedule.steps.size() < 2) return;
  gather_deliveries(schedule, room / 4);
  Hazards hazards(schedule.buffers);
  std::vector<Step> steps;
  Ints held;
  std::map<std::string, std::set<int>> open;
  std::vector<bool> is_begun(schedule.buffers.size());
  for (Step& step : schedule.steps) {
    // A batch's outputs cannot be written over its inputs, and those of a moved loop live longer.
    int64_t bytes = 0;
    for (const View& view : step.outputs) {
      const Buffer& buffer = schedule.buffers[view.buffer];
      if (buffer.kind == Buffer::Kind::kTemporary && !is_begun[view.buffer]) bytes += buffer.bytes;
      is_begun[view.buffer] = true;
    }
    const std::string key = bytes <= room / 4 ? likeness(step, schedule) : "";
    std::set<int>& places = open[key];
    const auto earlier = places.upper_bound(hazards.last_conflict(step));
    const int place = earlier != places.end() ? *earlier : static_cast<int>(steps.size());
    hazards.add(step, place);
    if (earlier != places.end()) {
      join(steps[place], std::move(step));
      held[place] += bytes;
      if (held[place] > room - room / 4) places.erase(earlier);
    } else {
      steps.push_back(std::move(step));
      held.push_back(bytes);
      if (!key.empty()) places.insert(place);
    }
  }
  schedule.steps = std::move(steps);
}

}  // namespace mxrt::compiler

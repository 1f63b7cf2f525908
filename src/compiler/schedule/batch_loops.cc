// A loop moves up to an earlier one like it, if nothing between them shares memory with it.

#include <map>
#include <set>

#include "base/key.h"
#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

/// Equal for loops that differ only in their sizes and numbers. Empty for a step that stays alone.
std::string likeness(const Step& step, const Schedule& schedule) {
  constexpr size_t kLongestProgram = 128;
  const auto* loop = std::get_if<Loop>(&step.work);
  if (loop == nullptr || loop->rows || loop->program.size() > kLongestProgram) return "";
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
    append_key(key, operands);
    append_key(key, dtype);
  }
  for (const auto& [instruction, reducer] : loop->results) {
    append_key(key, instruction);
    append_key(key, reducer);
  }
  return key;
}

/// The latest places in the new order at which each piece of memory is used.
class Hazards {
 public:
  explicit Hazards(const std::vector<Buffer>& buffers)
      : buffers_(&buffers), uses_(buffers.size()) {}

  /// The step must come after this place.
  int last_conflict(const Step& step) {
    int last = -1;
    for (const View& view : step.inputs) last = std::max(last, use_of(view).written);
    for (const View& view : step.outputs) {
      const Use& use = use_of(view);
      // The parts of a concatenation are written one after the other, and do not conflict.
      last = std::max({last, use.read, reach(view).first < use.written_end ? use.written : -1});
    }
    return last;
  }

  void add(const Step& step, int place) {
    for (const View& view : step.inputs) use_of(view).read = std::max(use_of(view).read, place);
    for (const View& view : step.outputs) {
      Use& use = use_of(view);
      use.written = std::max(use.written, place);
      use.written_end = std::max(use.written_end, reach(view).second);
    }
  }

 private:
  struct Use {
    int read = -1;
    int written = -1;
    int64_t written_end = 0;
  };

  /// The bytes of its buffer from its first element to its last.
  static std::pair<int64_t, int64_t> reach(const View& view) {
    int64_t first = view.offset;
    int64_t last = view.offset;
    for (int64_t axis = 0; axis < view.rank(); ++axis)
      (view.strides[axis] < 0 ? first : last) += (view.shape[axis] - 1) * view.strides[axis];
    return {first * size_of(view.dtype), (last + 1) * size_of(view.dtype)};
  }

  /// An output that replaces an input is that input's memory.
  Use& use_of(const View& view) {
    const Buffer& buffer = (*buffers_)[view.buffer];
    return uses_[buffer.kind == Buffer::Kind::kInput ? buffer.place : view.buffer];
  }

  const std::vector<Buffer>* buffers_;
  std::vector<Use> uses_;
};

void join(Step& batch, Step step) {
  if (auto* first = std::get_if<Loop>(&batch.work)) batch.work = Loops{std::move(*first)};
  std::get<Loops>(batch.work).push_back(std::move(std::get<Loop>(step.work)));
  batch.inputs.insert(batch.inputs.end(), step.inputs.begin(), step.inputs.end());
  batch.outputs.insert(batch.outputs.end(), step.outputs.begin(), step.outputs.end());
  for (const int layer : step.layers) add_layer(batch.layers, layer);
}

}  // namespace

void batch_loops(Schedule& schedule, int64_t room) {
  if (room == 0 || schedule.steps.size() < 2) return;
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

#include <map>
#include <set>

#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

constexpr int64_t kAlignment = 256;  // the most that a GPU's libraries ask of their scratch

/// Hands out ranges of a block that grows on demand, each from the smallest hole that fits.
class Ranges {
 public:
  int64_t take(int64_t bytes) {
    bytes = round_up(bytes, kAlignment);
    if (bytes == 0) return 0;
    const auto hole = by_size_.lower_bound({bytes, 0});
    if (hole == by_size_.end()) {
      const int64_t offset = top_;
      top_ += bytes;
      peak_ = std::max(peak_, top_);
      return offset;
    }
    const auto [size, offset] = *hole;
    remove_hole(offset);
    if (size > bytes) add_hole(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (bytes == 0) return;
    int64_t end = offset + round_up(bytes, kAlignment);
    if (by_offset_.contains(end)) end += remove_hole(end);
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      --before;
      if (before->first + before->second == offset) offset -= remove_hole(before->first);
    }
    if (end == top_) {
      top_ = offset;
    } else {
      add_hole(offset, end - offset);
    }
  }

  int64_t peak() const { return peak_; }

 private:
  void add_hole(int64_t offset, int64_t size) {
    by_offset_[offset] = size;
    by_size_.emplace(size, offset);
  }
  int64_t remove_hole(int64_t offset) {
    const int64_t size = by_offset_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t top_ = 0;
  int64_t peak_ = 0;
};

std::vector<size_t> last_uses(const Schedule& schedule) {
  std::vector<size_t> last_use(schedule.buffers.size());
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    for (const View& view : schedule.steps[index].inputs) last_use[view.buffer] = index;
    for (const View& view : schedule.steps[index].outputs) last_use[view.buffer] = index;
  }
  return last_use;
}

}  // namespace

void work_in_outputs(Schedule& schedule) {
  std::vector<Buffer>& buffers = schedule.buffers;
  const std::vector<size_t> last_use = last_uses(schedule);
  std::vector<int> writers(buffers.size());
  for (const Step& step : schedule.steps) {
    for (const View& view : step.outputs) ++writers[view.buffer];
  }
  for (size_t index = schedule.steps.size(); index-- > 0;) {
    const Step& step = schedule.steps[index];
    for (size_t output = 0; output < step.outputs.size(); ++output) {
      const Buffer result = buffers[step.outputs[output].buffer];
      if (result.kind != Buffer::Kind::kOutput || writers[step.outputs[output].buffer] > 1)
        continue;
      const auto spent = std::ranges::find_if(step.inputs, [&](const View& input) {
        const Buffer& buffer = buffers[input.buffer];
        return buffer.kind == Buffer::Kind::kTemporary && last_use[input.buffer] == index &&
               buffer.bytes == result.bytes && step.may_overwrite(output, input.buffer);
      });
      if (spent != step.inputs.end()) buffers[spent->buffer] = result;
    }
  }
}

void plan_memory(Schedule& schedule, const Kernels& kernels) {
  std::vector<Buffer>& buffers = schedule.buffers;
  const std::vector<size_t> last_use = last_uses(schedule);

  Ranges ranges;
  std::vector<bool> holds_range(buffers.size());
  for (size_t index = 0; index < schedule.steps.size(); ++index) {
    const Step& step = schedule.steps[index];
    const auto dies = [&](int buffer) { return holds_range[buffer] && last_use[buffer] == index; };
    const auto place = [&](size_t output, int64_t bytes) {
      // Writing over an operand that is no longer needed saves memory, and cache misses too.
      for (const View& input : step.inputs) {
        if (dies(input.buffer) && buffers[input.buffer].bytes == bytes &&
            step.may_overwrite(output, input.buffer)) {
          holds_range[input.buffer] = false;
          return buffers[input.buffer].place;
        }
      }
      return ranges.take(bytes);
    };
    for (size_t output = 0; output < step.outputs.size(); ++output) {
      const int id = step.outputs[output].buffer;
      if (buffers[id].kind != Buffer::Kind::kTemporary || holds_range[id]) continue;
      buffers[id].place = place(output, buffers[id].bytes);
      holds_range[id] = true;
    }
    schedule.scratch_offsets.push_back(ranges.take(kernels[index]->scratch_bytes()));
    ranges.give_back(schedule.scratch_offsets.back(), kernels[index]->scratch_bytes());
    for (const auto* views : {&step.inputs, &step.outputs}) {
      for (const View& view : *views) {
        if (!dies(view.buffer)) continue;
        ranges.give_back(buffers[view.buffer].place, buffers[view.buffer].bytes);
        holds_range[view.buffer] = false;
      }
    }
  }
  schedule.workspace_bytes = ranges.peak();
}

}  // namespace mxrt::compiler

#pragma once

#include <algorithm>

#include "compiler/schedule/step.h"

namespace mxrt::compiler {

/// The buffer that the view lies in. An output that replaces an input is that input's memory.
inline int64_t memory_of(const View& view, const std::vector<Buffer>& buffers) {
  const Buffer& buffer = buffers[view.buffer];
  return buffer.kind == Buffer::Kind::kInput ? buffer.place : view.buffer;
}

/// For a pass that moves steps up: the latest places in the new order at which each piece of memory
/// is used.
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

  Use& use_of(const View& view) { return uses_[memory_of(view, *buffers_)]; }

  const std::vector<Buffer>* buffers_;
  std::vector<Use> uses_;
};

}  // namespace mxrt::compiler

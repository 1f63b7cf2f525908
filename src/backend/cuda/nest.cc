#include "backend/cuda/nest.h"

#include <algorithm>
#include <bit>

namespace mxrt::cuda {
namespace {

constexpr int64_t kMostLanes = 8;

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

/// A full vector of the narrowest operand that lies in one run, or 1. Widths in between would only
/// make for more kernels to compile.
int choose_lanes(const Nest& nest) {
  const Nest::Axis& fastest = nest.axes[0];
  const auto is_vector = [&](size_t i) { return fastest.strides[i] == 1 && !nest.reduced[i]; };
  int64_t lanes = 1;
  for (size_t i = 0; i < nest.dtypes.size(); ++i) {
    if (is_vector(i)) lanes = std::max(lanes, kVectorBytes / size_of(nest.dtypes[i]));
  }
  lanes = std::min(lanes, kMostLanes);
  // With one axis, the last pack may be short.
  if (nest.axes.size() > 1 && fastest.size % lanes != 0) return 1;
  for (size_t axis = 1; axis < nest.axes.size(); ++axis) {
    for (size_t i = 0; i < nest.dtypes.size(); ++i) {
      if (is_vector(i) && nest.axes[axis].strides[i] % lanes != 0) return 1;
    }
  }
  return static_cast<int>(lanes);
}

/// How many neighbouring threads lie along the fastest axis's side.
int64_t choose_fast_threads(const Nest& nest) {
  constexpr int64_t kWarp = 32;
  const int64_t steps_each = nest.holds_rows ? kRowElementsEach / nest.lanes : 4;
  const int64_t kept = power_of_two_above(nest.geometry.kept);
  const int64_t walked = power_of_two_above(nest.geometry.walked);
  const int64_t walkers = std::clamp<int64_t>(walked / steps_each, 1, kThreads);
  if (nest.axes[0].walked) return std::max(walkers, std::min(walked, kWarp));
  // A reduction too small to fill the GPU is about latency: more blocks, and shorter walks.
  const bool small = nest.reduces && kept * walked <= int64_t{1} << 18;
  // One block joins the partial results of each few columns, so those are as few as fill a line of
  // the cache.
  const int64_t across = nest.reduces && nest.lanes > 1 ? 8 : kWarp;
  return std::max(std::min(kept, small ? 4 : across), kThreads / walkers);
}

}  // namespace

Nest::Nest(const Step& step, bool vectors) {
  const auto& loop = std::get<compiler::Loop>(step.work);
  for (const View* view : step.operands()) dtypes.push_back(view->dtype);
  reduced.resize(step.inputs.size());
  reduces = loop.rows.has_value();
  holds_rows = loop.holds_rows;
  if (loop.draws()) position = dtypes.size();
  for (size_t i = 0; i < loop.results.size(); ++i) {
    reduced.push_back(loop.results[i].reducer || step.outputs[i].shape != loop.domain);
    reduces = reduces || reduced.back();
  }

  for (compiler::LoopAxis& axis : merged_axes(step))
    axes.push_back({axis.size, std::move(axis.strides), axis.reduced});
  if (axes.empty()) axes.push_back({1, Ints(dtypes.size() + (position ? 1 : 0), 1), false});
  for (size_t axis = 1; axis < axes.size() && !reduces; ++axis) {
    for (size_t i = 0; i < step.inputs.size(); ++i)
      axes[axis].walked |= axes[0].strides[i] != 0 && axes[axis].strides[i] == 0;
  }

  // This leaves room for the steps that overshoot the end.
  constexpr int64_t kNarrowLimit = int64_t{1} << 30;
  narrow = element_count(loop.domain) <= kNarrowLimit;
  for (size_t i = 0; i < dtypes.size(); ++i) {
    int64_t reach = 0;
    for (const Axis& axis : axes) reach += (axis.size - 1) * std::abs(axis.strides[i]);
    narrow = narrow && reach <= kNarrowLimit;
  }

  if (vectors) lanes = choose_lanes(*this);
  geometry = {.kept = 1, .walked = 1, .length = axes[0].size, .partial_bytes = 0, .fast_shift = 0};
  axes[0].size = ceil_div(axes[0].size, lanes);
  for (const Axis& axis : axes) (axis.walked ? geometry.walked : geometry.kept) *= axis.size;
  geometry.fast_shift = std::countr_zero(static_cast<uint64_t>(choose_fast_threads(*this)));
}

int64_t Nest::alignment(size_t operand) const {
  const bool is_vector = axes[0].strides[operand] == 1 && !reduced[operand];
  return std::min(size_of(dtypes[operand]) * (is_vector ? lanes : 1), kVectorBytes);
}

int64_t Nest::kept_blocks() const {
  const int64_t fast = int64_t{1} << geometry.fast_shift;
  return ceil_div(geometry.kept, axes[0].walked ? kThreads / fast : fast);
}

int64_t Nest::steps() const {
  const int64_t fast = int64_t{1} << geometry.fast_shift;
  return ceil_div(geometry.walked, axes[0].walked ? fast : kThreads / fast);
}

bool Nest::walks() const {
  return std::any_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.walked; });
}

bool Nest::moves_on_walk(size_t operand) const {
  return std::any_of(axes.begin(), axes.end(),
                     [&](const Axis& axis) { return axis.walked && axis.strides[operand] != 0; });
}

}  // namespace mxrt::cuda

#include "backend/cpu/loop/tiling.h"

#include <algorithm>

namespace mxrt::cpu {
namespace {

constexpr int64_t kTileSize = 1024;
/// Two cache lines of float32 along each axis, when operands disagree on which axis is unbroken.
constexpr int64_t kTransposedSide = 32;

using Axis = compiler::LoopAxis;

/// If a full-sized operand is unbroken along some slower axis, makes that axis the tile's rows.
bool pair_transposed_axes(std::vector<Axis>& axes, const std::vector<const View*>& operands,
                          int64_t size) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (axes[0].strides[i] == 1 || compiler::footprint(*operands[i]) != size) continue;
    const auto unbroken = std::find_if(axes.begin() + 1, axes.end(),
                                       [&](const Axis& axis) { return axis.strides[i] == 1; });
    if (unbroken == axes.end()) continue;
    std::rotate(axes.begin() + 1, unbroken, unbroken + 1);
    return true;
  }
  return false;
}

}  // namespace

Tiling::Tiling(const Step& step) {
  const auto& loop = std::get<compiler::Loop>(step.work);
  const std::vector<const View*> operands = step.operands();
  std::vector<Axis> axes = compiler::merged_axes(step);
  while (axes.size() < 2) axes.push_back({1, Ints(operands.size(), 0), false});
  const bool transposed = pair_transposed_axes(axes, operands, element_count(loop.domain));
  const int64_t widest =
      transposed ? kTileSize / std::min(axes[1].size, kTransposedSide) : kTileSize;
  full_tile_.columns = std::min(axes[0].size, widest);
  full_tile_.rows = std::min(axes[1].size, kTileSize / full_tile_.columns);
  reduces_columns_ = axes[0].reduced;
  reduces_rows_ = axes[1].reduced;
  for (size_t i = 0; i < operands.size(); ++i)
    strides_.push_back({axes[1].strides[i], axes[0].strides[i]});

  for (size_t index = 0; index < axes.size(); ++index) {
    const Axis& axis = axes[index];
    Level level{axis.size, {}, Cut::kNone, 1};
    int64_t extent = 1;
    if (index < 2) {
      extent = index == 0 ? full_tile_.columns : full_tile_.rows;
      level = {ceil_div(axis.size, extent),
               {},
               index == 0 ? Cut::kColumns : Cut::kRows,
               (axis.size - 1) % extent + 1};
    }
    if (level.count == 1) continue;
    for (size_t i = 0; i < operands.size(); ++i) {
      level.byte_strides.push_back(axis.strides[i] * extent * size_of(operands[i]->dtype));
    }
    (axis.reduced ? tiles_per_task_ : task_count_) *= level.count;
    (axis.reduced ? within_task_ : across_tasks_).push_back(std::move(level));
  }
}

bool Tiling::is_dense(size_t operand) const {
  const TileStrides strides = strides_[operand];
  const auto cuts_columns = [](const std::vector<Level>& levels) {
    return !levels.empty() && levels[0].cut == Cut::kColumns;
  };
  if (full_tile_.columns > 1 && strides.column != 1) return false;
  return full_tile_.rows == 1 || (strides.row == full_tile_.columns &&
                                  !cuts_columns(across_tasks_) && !cuts_columns(within_task_));
}

int64_t Tiling::advance(size_t operand) const {
  const std::vector<Level>& levels = within_task_.empty() ? across_tasks_ : within_task_;
  return levels.empty() ? 0 : levels[0].byte_strides[operand];
}

TileShape Tiling::locate(int64_t task, int64_t tile, int64_t* offsets) const {
  TileShape shape = full_tile_;
  std::fill_n(offsets, strides_.size(), 0);
  const auto descend = [&](const std::vector<Level>& levels, int64_t index) {
    for (const Level& level : levels) {
      const int64_t position = index % level.count;
      index /= level.count;
      for (size_t i = 0; i < strides_.size(); ++i) offsets[i] += position * level.byte_strides[i];
      if (position + 1 < level.count) continue;
      if (level.cut == Cut::kRows) shape.rows = level.last_extent;
      if (level.cut == Cut::kColumns) shape.columns = level.last_extent;
    }
  };
  descend(across_tasks_, task);
  descend(within_task_, tile);
  return shape;
}

}  // namespace mxrt::cpu

#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/loop/tile.h"

namespace mxrt::cpu {

/// Cuts the domain of a loop into two-dimensional tiles.
///
/// Tiles that reduce into the same outputs form a task. Operands are numbered as in a Launch.
class Tiling {
 public:
  explicit Tiling(const Step& step);

  int64_t task_count() const { return task_count_; }
  int64_t tiles_per_task() const { return tiles_per_task_; }
  TileShape full_tile() const { return full_tile_; }
  bool reduces_rows() const { return reduces_rows_; }
  bool reduces_columns() const { return reduces_columns_; }
  /// The shape of a tile's totals.
  TileShape reduced(TileShape tile) const {
    return {reduces_rows_ ? 1 : tile.rows, reduces_columns_ ? 1 : tile.columns};
  }

  TileStrides strides(size_t operand) const { return strides_[operand]; }
  /// Whether the operand's part of every tile is one unbroken run, in the tile's own order.
  bool is_dense(size_t operand) const;
  /// The bytes from most of the operand's tiles to the next.
  int64_t advance(size_t operand) const;

  /// Writes the byte offset of the tile in each operand, and returns its shape.
  TileShape locate(int64_t task, int64_t tile, int64_t* offsets) const;

 private:
  enum class Cut : uint8_t { kNone, kRows, kColumns };
  /// One level of the loop over tiles.
  struct Level {
    int64_t count;
    Ints byte_strides;
    Cut cut;
    int64_t last_extent;  // of the tile at the end of the axis
  };

  std::vector<Level> across_tasks_;  // fastest first, as is the next
  std::vector<Level> within_task_;
  std::vector<TileStrides> strides_;
  TileShape full_tile_{};
  int64_t task_count_ = 1;
  int64_t tiles_per_task_ = 1;
  bool reduces_rows_ = false;
  bool reduces_columns_ = false;
};

}  // namespace mxrt::cpu

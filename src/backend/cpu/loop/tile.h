#pragma once

// The vector routines that a fused loop is made of. Each works on one tile, small enough for L1.
// A tile in a register is dense, and holds the working type of its dtype.

#include "ir/primitive.h"

namespace mxrt::cpu {

struct TileStrides {
  int64_t row;
  int64_t column;
};

struct TileShape {
  int64_t rows;
  int64_t columns;

  int64_t size() const { return rows * columns; }
  TileStrides dense() const { return {columns, 1}; }
  bool operator==(const TileShape&) const = default;
};

/// `result` may be one of the operands.
using TileFunction = void (*)(void* result, const void* a, const void* b, const void* c,
                              int64_t count);
TileFunction elementwise_function(ir::Fn fn, DType dtype);
/// A faster one for float32, for some of the functions that the C library computes. Else null.
TileFunction library_function(ir::Fn fn);
/// From the working type of `from` to that of `to`, rounding or wrapping to what `to` can hold.
TileFunction cast_function(DType from, DType to);

using TileTransfer = void (*)(void* to, TileStrides to_strides, const void* from,
                              TileStrides from_strides, TileShape shape);
TileTransfer load_function(DType dtype);
TileTransfer store_function(DType dtype);
/// For int8 and uint8, to and from a tile of float32.
TileTransfer load_as_float_function(DType dtype);
TileTransfer store_from_float_function(DType dtype);
TileTransfer copy_function(DType dtype);

using TileFill = void (*)(void* result, double number, int64_t count);
TileFill fill_function(DType dtype);

/// Totals are double or int64_t, and have size 1 on whichever axes of the tile are reduced.
struct TileReduction {
  void (*reset)(void* totals, int64_t count);
  void (*fold)(void* totals, const void* tile, TileShape shape, bool over_rows, bool over_columns);
  void (*merge)(void* totals, const void* other_totals, TileShape shape, bool over_rows,
                bool over_columns);
  TileTransfer store;
};
TileReduction reduction_functions(ir::Reducer reducer, DType dtype);

}  // namespace mxrt::cpu

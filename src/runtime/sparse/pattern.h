#pragma once

#include <array>
#include <memory>

#include "runtime/array/ndarray.h"

namespace mxrt::sparse {

/// Which elements of a sparse array are stored. It stays in the host's memory, and never changes.
///
/// Both formats are lists of items: for row_sparse an item is a row, and for csr one element.
struct Pattern {
  /// The row of each item, or for csr its column.
  Ints indices;
  /// Only for csr: where each row's items begin, and where the last row's end.
  Ints indptr;
  /// Only for csr: the number of columns.
  int64_t width = 0;
  /// Whether the positions rise strictly.
  bool ordered = true;
  /// Why the indices describe no array of this shape. Then there are no positions.
  std::string fault;

  /// The number of each item among all that the array could hold.
  Ints positions() const;
  /// Where the item at a position is stored, or -1. Needs `ordered`.
  int64_t slot_of(int64_t position) const;
};

using PatternPointer = std::shared_ptr<const Pattern>;

/// From what a user or a file gives, which is judged only when it is used.
PatternPointer pattern_from_indices(StorageType storage, const Shape& shape, Ints indices,
                                    Ints indptr);
/// The positions must rise strictly.
PatternPointer pattern_from_positions(StorageType storage, const Shape& shape, Ints positions);
/// For csr. The indices must be in range, and rise strictly within each row.
PatternPointer pattern_from_rows(const Shape& shape, Ints indices, Ints indptr);

/// The items of either of two ordered patterns, and for each its slot in both, or -1.
struct Union {
  PatternPointer pattern;
  /// int64 vectors on the CPU.
  std::array<NDArray, 2> slots;
};
Union united(const Pattern& first, const Pattern& second);

/// Numbers in rising order, each once, and the slot there of each original.
struct Distinct {
  Ints numbers;
  Ints slots;
};
/// The numbers must lie in [0, limit).
Distinct distinct(const Ints& numbers, int64_t limit);
/// For csr: the row of each item.
Ints rows_of(const Ints& indptr);

/// How many items an array could hold, and the shape of so many values.
int64_t capacity(StorageType storage, const Shape& shape);
Shape values_shape(StorageType storage, Shape shape, int64_t items);

/// "default", "row_sparse" or "csr".
std::string_view name_of(StorageType storage);
StorageType storage_named(std::string_view name);

}  // namespace mxrt::sparse

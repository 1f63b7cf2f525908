#pragma once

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
  /// The number of each item among all that the array could hold.
  Ints positions;
  /// Whether those rise strictly.
  bool ordered = true;
  /// Why the indices describe no array of this shape. Then there are no positions.
  std::string fault;

  /// Where the item at a position is stored, or -1. Needs `ordered`.
  int64_t slot_of(int64_t position) const;
};

using PatternPointer = std::shared_ptr<const Pattern>;

/// From what a user or a file gives, which is judged only when it is used.
PatternPointer pattern_from_indices(StorageType storage, const Shape& shape, Ints indices,
                                    Ints indptr);
/// The positions must rise strictly.
PatternPointer pattern_from_positions(StorageType storage, const Shape& shape, Ints positions);

/// How many items an array could hold, and the shape of so many values.
int64_t capacity(StorageType storage, const Shape& shape);
Shape values_shape(StorageType storage, Shape shape, int64_t items);

/// "default", "row_sparse" or "csr".
std::string_view name_of(StorageType storage);
StorageType storage_named(std::string_view name);

}  // namespace mxrt::sparse

#pragma once

// Making, reading and converting sparse arrays. Nothing here is recorded.

#include <mutex>

#include "runtime/sparse/pattern.h"

namespace mxrt {
namespace sparse {

struct Parts {
  /// Dense, on the array's device, with one entry for each item.
  NDArray values;
  PatternPointer pattern;
};

/// The array shares `parts.values`. For a csr matrix:
///
///     make(StorageType::kCsr, shape,
///          {values, pattern_from_indices(StorageType::kCsr, shape, columns, indptr)})
NDArray make(StorageType storage, const Shape& shape, Parts parts);
NDArray zeros(StorageType storage, const TensorType& type, Context context);
/// Sums the values that have the same position.
NDArray accumulated(StorageType storage, const Shape& shape, const Ints& positions,
                    const NDArray& values);

/// As they were given, even if they are faulty.
Parts stored_parts(const NDArray& array);
/// They need not fit together until they are used.
void replace_parts(const NDArray& array, Parts parts);
/// With a pattern that is ordered. Throws if it is faulty.
Parts parts_of(const NDArray& array);
/// Throws unless the pattern is sound and, with `full`, ordered.
void check_format(const NDArray& array, bool full);

/// An int64 vector on the device of `partner`, only to be read. The CPU takes no copy.
NDArray as_operand(const std::shared_ptr<const Ints>& numbers, const NDArray& partner);
NDArray as_operand(Ints numbers, const NDArray& partner);
/// Places on the first axis of a dense array. A slot of -1 gives zeros; others must be in range.
NDArray collect(const NDArray& items, Ints slots);
NDArray collect(const NDArray& items, const NDArray& slots);

// These take dense arrays too.

/// The array itself if it has that storage type. From a dense one, zeros are left out.
NDArray converted(const NDArray& array, StorageType storage);
/// Copies the contents. `target` keeps its storage type.
void assign(const NDArray& target, const NDArray& source);
/// The items at some positions of the given format, with zeros for those that are not stored.
NDArray read_items(const NDArray& array, StorageType storage, const Ints& positions);
/// Replaces rows, at a cost that depends on their number alone. A row_sparse array that lacks one
/// of them gets all its rows first.
void write_rows(const NDArray& array, const Ints& rows, const NDArray& values);
/// Adds a sparse array, times a factor, into a dense one.
void add_into_dense(const NDArray& dense, const NDArray& more, double factor);

}  // namespace sparse

struct SparseContents {
  std::mutex mutex;
  sparse::Parts parts;
};

}  // namespace mxrt

#include "runtime/sparse/pattern.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace mxrt::sparse {
namespace {

constexpr std::array<std::string_view, 3> kNames{"default", "row_sparse", "csr"};

std::string find_fault(StorageType storage, const Shape& shape, const Pattern& pattern) {
  const auto& [indices, indptr] = std::tie(pattern.indices, pattern.indptr);
  const bool csr = storage == StorageType::kCsr;
  if (csr &&
      (std::ssize(indptr) != shape[0] + 1 || indptr.front() != 0 ||
       indptr.back() != std::ssize(indices) || !std::is_sorted(indptr.begin(), indptr.end())))
    return join_text("indptr must have ", shape[0] + 1, " entries that rise from 0 to ",
                     indices.size());
  const int64_t limit = shape[csr ? 1 : 0];
  for (const int64_t index : indices) {
    if (index < 0 || index >= limit)
      return join_text("index ", index, " is out of range for an axis of size ", limit);
  }
  return "";
}

}  // namespace

int64_t Pattern::slot_of(int64_t position) const {
  const auto found = std::lower_bound(positions.begin(), positions.end(), position);
  return found != positions.end() && *found == position ? found - positions.begin() : -1;
}

PatternPointer pattern_from_indices(StorageType storage, const Shape& shape, Ints indices,
                                    Ints indptr) {
  capacity(storage, shape);
  auto pattern = std::make_shared<Pattern>();
  pattern->indices = std::move(indices);
  pattern->indptr = std::move(indptr);
  pattern->fault = find_fault(storage, shape, *pattern);
  if (!pattern->fault.empty()) return pattern;
  Ints& positions = pattern->positions = pattern->indices;
  for (int64_t row = 0; storage == StorageType::kCsr && row < shape[0]; ++row) {
    for (int64_t i = pattern->indptr[row]; i < pattern->indptr[row + 1]; ++i)
      positions[i] += row * shape[1];
  }
  pattern->ordered = std::adjacent_find(positions.begin(), positions.end(), std::greater_equal()) ==
                     positions.end();
  return pattern;
}

PatternPointer pattern_from_positions(StorageType storage, const Shape& shape, Ints positions) {
  capacity(storage, shape);
  auto pattern = std::make_shared<Pattern>();
  pattern->indices = positions;
  pattern->positions = std::move(positions);
  if (storage == StorageType::kRowSparse) return pattern;
  pattern->indptr.resize(shape[0] + 1);
  for (int64_t& index : pattern->indices) {
    ++pattern->indptr[index / shape[1] + 1];
    index %= shape[1];
  }
  std::partial_sum(pattern->indptr.begin(), pattern->indptr.end(), pattern->indptr.begin());
  return pattern;
}

int64_t capacity(StorageType storage, const Shape& shape) {
  const bool csr = storage == StorageType::kCsr;
  if (csr ? shape.size() != 2 : shape.empty()) {
    fail_as(ErrorKind::kValue, "a ", name_of(storage), " array needs ",
            csr ? "two axes" : "an axis", ", but the shape is ", shape);
  }
  const int64_t elements = element_count(shape);
  return csr ? elements : shape[0];
}

Shape values_shape(StorageType storage, Shape shape, int64_t items) {
  if (storage == StorageType::kCsr) return {items};
  shape.at(0) = items;
  return shape;
}

std::string_view name_of(StorageType storage) { return kNames[static_cast<size_t>(storage)]; }

StorageType storage_named(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end())
    fail_as(ErrorKind::kValue, "stype must be default, row_sparse or csr, not '", name, "'");
  return static_cast<StorageType>(found - kNames.begin());
}

}  // namespace mxrt::sparse

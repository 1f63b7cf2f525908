// Choosing, joining and counting the items of sparse arrays.

#include <algorithm>

#include "runtime/autograd/tape.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

constexpr StorageType kRowSparse = StorageType::kRowSparse;
constexpr StorageType kCsr = StorageType::kCsr;

NDArray with_rows(const NDArray& array, const PatternPointer& rows) {
  return make(kRowSparse, array.shape(), {read_items(array, kRowSparse, rows->indices), rows});
}

NDArray retain(const Request& request) {
  const NDArray& data = request.in[0];
  Ints rows = download_integers(converted(request.in[1], StorageType::kDense));
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  const PatternPointer pattern = pattern_from_indices(kRowSparse, data.shape(), rows, {});
  require(pattern->fault.empty(), request.op.name(), ": indices: ", pattern->fault);
  std::vector results{with_rows(data, pattern)};
  record_rule(request.op.name(), pointers_to(request.in), results,
              [=](const std::vector<NDArray>& head_gradients) {
                return std::vector{with_rows(head_gradients[0], pattern), NDArray()};
              });
  return results[0];
}

/// The given rows of a csr matrix, from one column on.
NDArray submatrix(const NDArray& matrix, const Ints& rows, int64_t first_column,
                  const Shape& shape) {
  // Ordering the whole matrix would cost more than the rows that are asked for.
  check_format(matrix, false);
  const auto [values, pattern] = stored_parts(matrix);
  const Ints& starts = pattern->indptr;
  const int64_t* const columns = pattern->indices.data();
  int64_t most = 0;
  for (const int64_t row : rows) most += starts[row + 1] - starts[row];
  Ints slots(most);
  Ints indices(most);
  Ints indptr(1);
  const int64_t width = shape[1];
  int64_t count = 0;
  for (const int64_t row : rows) {
    for (int64_t slot = starts[row], end = starts[row + 1]; slot < end; ++slot) {
      const int64_t column = columns[slot] - first_column;
      if (column < 0 || column >= width) continue;
      slots[count] = slot;
      indices[count++] = column;
    }
    indptr.push_back(count);
  }
  slots.resize(count);
  indices.resize(count);
  // A narrow slice must not keep the room of its whole rows.
  if (count < most) indices = Ints(indices.begin(), indices.end());
  const NDArray chosen = collect(values, std::move(slots));
  if (pattern->ordered)
    return make(kCsr, shape,
                {chosen, pattern_from_rows(shape, std::move(indices), std::move(indptr))});
  return make(
      kCsr, shape,
      parts_of(make(kCsr, shape, {chosen, pattern_from_indices(kCsr, shape, indices, indptr)})));
}

NDArray slice(const Request& request) {
  const auto start = [&](size_t axis) {
    const auto& begin = request.op.attribute<ops::OptionalInts>("begin");
    const int64_t index = axis < begin.size() ? begin[axis].value_or(0) : 0;
    return std::max<int64_t>(index < 0 ? index + request.in[0].shape()[axis] : index, 0);
  };
  const Shape& shape = request.type.shape;
  return submatrix(request.in[0], axis_range(start(0), start(0) + shape[0]), start(1), shape);
}

NDArray take(const Request& request) {
  const int64_t count = request.in[0].shape()[0];
  const auto& mode = request.op.attribute<std::string>("mode");
  Ints rows = download_integers(converted(request.in[1], StorageType::kDense));
  for (int64_t& row : rows) {
    if (count == 0 || (mode == "raise" && (row < -count || row >= count)))
      fail_as(ErrorKind::kIndex, "take: index ", row, " is out of range for ", count, " rows");
    row = mode == "clip" ? std::clamp<int64_t>(row, 0, count - 1) : (row % count + count) % count;
  }
  return submatrix(request.in[0], rows, 0, request.type.shape);
}

NDArray stack_matrices(const Request& request) {
  const Unrecorded unrecorded;
  std::vector<NDArray> all_values;
  std::vector<PatternPointer> patterns;
  size_t count = 0;
  for (const NDArray& matrix : request.in) {
    const auto [values, pattern] = parts_of(matrix);
    all_values.push_back(values);
    patterns.push_back(pattern);
    count += pattern->indices.size();
  }
  Ints indices(count);
  Ints indptr(1);
  for (const PatternPointer& pattern : patterns) {
    const int64_t offset = indptr.back();
    std::ranges::copy(pattern->indices, indices.begin() + offset);
    for (const int64_t end : std::span(pattern->indptr).subspan(1)) indptr.push_back(offset + end);
  }
  const Shape& shape = request.type.shape;
  return make(
      kCsr, shape,
      {request.apply(all_values), pattern_from_rows(shape, std::move(indices), std::move(indptr))});
}

NDArray count_items(const Request& request) {
  const PatternPointer pattern = parts_of(request.in[0]).pattern;
  const auto& axis = request.op.attribute<std::optional<int64_t>>("axis");
  Ints counts(request.type.size());
  if (!axis) {
    counts[0] = std::ssize(pattern->indices);
  } else if (normalize_axis(*axis, 2) == 0) {
    for (const int64_t column : pattern->indices) ++counts[column];
  } else {
    for (size_t row = 0; row < counts.size(); ++row)
      counts[row] = pattern->indptr[row + 1] - pattern->indptr[row];
  }
  return upload(counts, request.in[0].context()).view(0, request.type.shape);
}

}  // namespace

NDArray try_selection(const Request& request) {
  const ops::Instance& op = request.op;
  if (is_among(op, "_sparse_retain")) return retain(request);
  if (request.in[0].storage_type() != kCsr) return {};
  if (is_among(op, "_contrib_getnnz")) return count_items(request);
  if (request.storage != kCsr || request.wants_any() || request.type.shape.size() != 2) return {};
  if (is_among(op, "slice")) return slice(request);
  if (is_among(op, "take")) return take(request);
  return is_among(op, "Concat") ? stack_matrices(request) : NDArray();
}

}  // namespace mxrt::sparse

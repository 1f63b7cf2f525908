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
  return make(kRowSparse, array.shape(), {read_items(array, kRowSparse, rows->positions), rows});
}

NDArray retain(const Request& request) {
  const NDArray& data = request.in[0];
  Ints rows = download_integers(converted(request.in[1], StorageType::kDense));
  std::sort(rows.begin(), rows.end());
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
  const auto [values, pattern] = parts_of(matrix);
  Ints slots;
  Ints positions;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    for (int64_t slot = pattern->indptr[rows[i]]; slot < pattern->indptr[rows[i] + 1]; ++slot) {
      const int64_t column = pattern->indices[slot] - first_column;
      if (column < 0 || column >= shape[1]) continue;
      slots.push_back(slot);
      positions.push_back(i * shape[1] + column);
    }
  }
  return make(kCsr, shape,
              {read_items(values, kRowSparse, slots),
               pattern_from_positions(kCsr, shape, std::move(positions))});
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
  Ints positions;
  int64_t offset = 0;
  for (const NDArray& matrix : request.in) {
    const auto [values, pattern] = parts_of(matrix);
    all_values.push_back(values);
    for (const int64_t position : pattern->positions) positions.push_back(offset + position);
    offset += matrix.type().size();
  }
  const Shape& shape = request.type.shape;
  return make(kCsr, shape,
              {request.apply(all_values), pattern_from_positions(kCsr, shape, positions)});
}

NDArray count_items(const Request& request) {
  const PatternPointer pattern = parts_of(request.in[0]).pattern;
  const auto& axis = request.op.attribute<std::optional<int64_t>>("axis");
  const int64_t columns = request.in[0].shape()[1];
  Ints counts(request.type.size());
  for (const int64_t position : pattern->positions)
    ++counts[!axis ? 0 : normalize_axis(*axis, 2) == 0 ? position % columns : position / columns];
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

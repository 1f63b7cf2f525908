// Elementwise work on the stored items alone. Its gradient is dense, so it is never recorded.

#include <algorithm>

#include "runtime/autograd/tape.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

/// The items that any of the sparse inputs stores.
PatternPointer united_pattern(const Request& request) {
  PatternPointer only;
  Ints positions;
  for (const NDArray& input : request.in) {
    if (input.storage_type() != request.storage) continue;
    const PatternPointer pattern = parts_of(input).pattern;
    Ints merged;
    std::set_union(positions.begin(), positions.end(), pattern->positions.begin(),
                   pattern->positions.end(), std::back_inserter(merged));
    if (merged.size() > positions.size() || !only) only = pattern;
    positions = std::move(merged);
  }
  if (only->positions.size() == positions.size()) return only;
  return pattern_from_positions(request.storage, request.type.shape, std::move(positions));
}

NDArray on_items(const Request& request, const PatternPointer& pattern) {
  std::vector<NDArray> items;
  for (const NDArray& input : request.in)
    items.push_back(read_items(input, request.storage, pattern->positions));
  return make(request.storage, request.type.shape, {request.apply(items), pattern});
}

/// A csr matrix times or over a dense row, column or number.
NDArray scale_matrix(const Request& request) {
  const NDArray& factor = request.in[1];
  const int64_t columns = factor.shape().empty() ? 1 : factor.shape().back();
  const int64_t rows = factor.type().size() / std::max<int64_t>(columns, 1);
  const auto [values, pattern] = parts_of(request.in[0]);
  Ints positions;
  for (const int64_t position : pattern->positions) {
    const int64_t width = request.type.shape[1];
    positions.push_back(position / width % rows * columns + position % width % columns);
  }
  const NDArray factors = read_items(factor.view(0, {rows, columns}), StorageType::kCsr, positions);
  return make(StorageType::kCsr, request.type.shape, {request.apply({values, factors}), pattern});
}

NDArray add_to_dense(const Request& request) {
  const Unrecorded unrecorded;
  const bool in_place =
      request.out && !request.out.is_sparse() && request.out.same_memory(request.in[0]);
  NDArray total = in_place ? request.out : copy_of(request.in[0]);
  add_into_dense(total, request.in[1], is_among(request.op, "elemwise_sub broadcast_sub") ? -1 : 1);
  return total;
}

NDArray change_format(const Request& request) {
  const NDArray& input = request.in[0];
  std::vector<NDArray> results{converted(input, request.storage).detached()};
  if (input.storage_type() == request.storage) {
    const Unrecorded unrecorded;
    results[0] = copy_to(input, input.context());
  }
  record_rule("cast_storage", pointers_to(request.in), results,
              [](auto head_gradients) { return head_gradients; });
  return results[0];
}

}  // namespace

NDArray try_elementwise(const Request& request) {
  const ops::Instance& op = request.op;
  const NDArray& first = request.in.front();
  const NDArray& last = request.in.back();
  if (is_among(op, "_copy") && request.out && !request.wants_any()) {
    assign(request.out, first);
    return request.out;
  }
  if (is_among(op, "cast_storage _copy")) return change_format(request);
  if (is_among(op, "zeros_like") && first.is_sparse())
    return zeros(request.storage, request.type, first.context());
  if (is_among(op, "_scatter_plus_scalar _scatter_minus_scalar _scatter_elemwise_div") &&
      request.storage != StorageType::kDense) {
    std::vector<NDArray> results{on_items(request, parts_of(first).pattern)};
    if (request.in.size() == 1)
      record_rule(op.name(), pointers_to(request.in), results,
                  [](auto head_gradients) { return head_gradients; });
    require(request.in.size() == 1 || !request.wants_any(), op.name(), ": it has no gradient");
    return results[0];
  }
  if (request.wants_any()) return {};

  if (request.storage != StorageType::kDense && keeps_zeros(op))
    return on_items(request, united_pattern(request));
  if (request.storage == StorageType::kCsr && is_among(op, "broadcast_mul broadcast_div") &&
      first.shape() == request.type.shape)
    return scale_matrix(request);
  if (is_among(op, "elemwise_add broadcast_add _grad_add elemwise_sub broadcast_sub") &&
      !first.is_sparse() && last.is_sparse() && first.shape() == last.shape())
    return add_to_dense(request);
  if (is_among(op, "sum norm _square_sum") && first.is_sparse() && request.type.size() == 1 &&
      (op.text("axis") == "None" || op.text("axis") == "()") &&
      (is_among(op, "norm") || op.number("exclude") == 0))
    return request.apply({parts_of(first).values}).view(0, request.type.shape);
  return {};
}

}  // namespace mxrt::sparse

// Elementwise work on the stored items alone. Its gradient is dense, so it is never recorded.

#include <algorithm>
#include <array>

#include "runtime/autograd/tape.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

/// The items that any of the sparse inputs stores.
PatternPointer united_pattern(const Request& request) {
  PatternPointer all;
  for (const NDArray& input : request.in) {
    if (input.storage_type() != request.storage) continue;
    const PatternPointer pattern = parts_of(input).pattern;
    all = !all || all == pattern ? pattern : united(*all, *pattern).pattern;
  }
  return all;
}

NDArray on_items(const Request& request, const PatternPointer& pattern) {
  std::vector<NDArray> items;
  for (const NDArray& input : request.in) {
    if (input.storage_type() != request.storage) {
      items.push_back(read_items(input, request.storage, pattern->positions()));
      continue;
    }
    const auto [values, own] = parts_of(input);
    items.push_back(own == pattern ? values
                                   : read_items(input, request.storage, pattern->positions()));
  }
  return make(request.storage, request.type.shape, {request.apply(items), pattern});
}

/// Each term is added where it belongs, so the work does not grow with terms times items.
NDArray sparse_total(const Request& request) {
  const Unrecorded unrecorded;
  Ints positions;
  for (const NDArray& term : request.in) {
    const Ints own = parts_of(term).pattern->positions();
    positions.insert(positions.end(), own.begin(), own.end());
  }
  const Shape& shape = request.type.shape;
  auto [numbers, slots] = distinct(positions, capacity(request.storage, shape));
  const Context context = request.in[0].context();
  const NDArray total = mxrt::zeros(
      {values_shape(request.storage, shape, std::ssize(numbers)), request.type.dtype}, context);
  const NDArray all_slots = upload(slots, context);
  for (int64_t done = 0; const NDArray& term : request.in) {
    const NDArray values = parts_of(term).values;
    const int64_t count = values.shape()[0];
    if (values.type().size() == 0) continue;
    compute(
        "adding stored items",
        {total, all_slots.view(std::exchange(done, done + count), {count}), values}, {},
        [](const ir::Values& in) { return put(in[0], in[1], in[2], 0, ir::Combine::kAdd); }, total);
  }
  return make(request.storage, shape,
              {total, pattern_from_positions(request.storage, shape, std::move(numbers))});
}

/// For two arrays of one format, a single merge finds the items and where each array has them.
NDArray on_pair(const Request& request) {
  const Parts first = parts_of(request.in[0]);
  const Parts second = parts_of(request.in[1]);
  if (first.pattern == second.pattern || (first.pattern->indices == second.pattern->indices &&
                                          first.pattern->indptr == second.pattern->indptr))
    return make(request.storage, request.type.shape,
                {request.apply({first.values, second.values}), first.pattern});
  const auto [pattern, slots] = united(*first.pattern, *second.pattern);
  const int64_t count = std::ssize(pattern->indices);
  const Shape shape = values_shape(request.storage, request.type.shape, count);
  const NDArray values({shape, request.type.dtype}, first.values.context());
  // On the CPU, the operands are spread out a piece at a time, which stays in cache.
  constexpr int64_t kElementsAtOnce = int64_t{1} << 17;
  const int64_t width = values.type().size() / count;
  const int64_t step =
      values.backend().is_host() ? kElementsAtOnce / std::max<int64_t>(width, 1) + 1 : count;
  const Unrecorded unrecorded;
  for (int64_t begin = 0; begin < count; begin += step) {
    const int64_t items = std::min(step, count - begin);
    const std::vector operands{collect(first.values, slots[0].view(begin, {items})),
                               collect(second.values, slots[1].view(begin, {items}))};
    NDArray piece = values.view(begin * width, values_shape(request.storage, shape, items));
    invoke_plan(request.op, pointers_to(operands), {.out = std::array{&piece}});
  }
  return make(request.storage, request.type.shape, {values, pattern});
}

/// A csr matrix times or over a dense array that broadcasts to it.
NDArray scale_matrix(const Request& request) {
  const NDArray& factor = request.in[1];
  const auto [values, pattern] = parts_of(request.in[0]);
  const bool by_column = !factor.shape().empty() && factor.shape().back() != 1;
  const bool by_row = factor.shape().size() == 2 && factor.shape()[0] != 1;
  Ints slots = by_row      ? (by_column ? pattern->positions() : rows_of(pattern->indptr))
               : by_column ? pattern->indices
                           : Ints{0};
  const NDArray factors = collect(factor.view(0, {factor.type().size()}), std::move(slots));
  return make(StorageType::kCsr, request.type.shape, {request.apply({values, factors}), pattern});
}

/// A sum whose result is dense needs no dense copy of each term.
NDArray dense_total(const Request& request) {
  const Unrecorded unrecorded;
  NDArray total = mxrt::zeros(request.type, request.in[0].context());
  for (const NDArray& term : request.in) {
    if (term.is_sparse()) {
      add_into_dense(total, term, 1);
    } else {
      add_into(total, term);
    }
  }
  return total;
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

  // Half types are left out, since each partial sum would be rounded.
  const bool sums = is_among(op, "add_n") && widened(request.type.dtype) == request.type.dtype;
  const auto is_alike = [&](const NDArray& x) { return x.storage_type() == request.storage; };
  if (sums && first.is_sparse() && request.in.size() > 2 &&
      std::ranges::all_of(request.in, is_alike))
    return sparse_total(request);
  if (request.storage != StorageType::kDense && keeps_zeros(op)) {
    const bool pair = request.in.size() == 2 && first.storage_type() == last.storage_type();
    return pair ? on_pair(request) : on_items(request, united_pattern(request));
  }
  if (request.storage == StorageType::kCsr && is_among(op, "broadcast_mul broadcast_div") &&
      first.shape() == request.type.shape)
    return scale_matrix(request);
  if (is_among(op, "elemwise_add broadcast_add _grad_add elemwise_sub broadcast_sub") &&
      !first.is_sparse() && last.is_sparse() && first.shape() == last.shape())
    return add_to_dense(request);
  return sums ? dense_total(request) : NDArray();
}

}  // namespace mxrt::sparse

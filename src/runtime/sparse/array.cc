#include "runtime/sparse/array.h"

#include <algorithm>
#include <bit>

#include "backend/cpu/sparse.h"
#include "runtime/call/compute.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"

namespace mxrt::sparse {
namespace {

using ir::Combine;
using ir::Value;
using ir::Values;

/// A dense array, with its first axis running over the items of a format.
NDArray as_items(const NDArray& dense, StorageType storage) {
  return dense.view(0, values_shape(storage, dense.shape(), capacity(storage, dense.shape())));
}

/// `values`, added at `slots` to so many items of zeros.
NDArray spread(const NDArray& values, Ints slots, int64_t items) {
  return compute("spreading sparse values", {values, as_operand(std::move(slots), values)}, {items},
                 [&](const Values& in) {
                   Shape shape = in[0].shape();
                   shape[0] = items;
                   const Value blank = constant(in[0].graph(), 0, in[0].dtype(), shape);
                   return in[0].size() == 0 ? blank : put(blank, in[1], in[0], 0, Combine::kAdd);
                 });
}

NDArray to_dense(const NDArray& array) {
  const auto [values, pattern] = parts_of(array);
  return spread(values, pattern->positions(), capacity(array.storage_type(), array.shape()))
      .view(0, array.shape());
}

NDArray from_dense(const NDArray& dense, StorageType storage) {
  const NDArray items = as_items(dense, storage);
  Ints positions = nonzero_rows(items);
  NDArray values = collect(items, positions);
  return make(storage, dense.shape(),
              {values, pattern_from_positions(storage, dense.shape(), std::move(positions))});
}

}  // namespace

NDArray as_operand(const std::shared_ptr<const Ints>& numbers, const NDArray& partner) {
  if (!partner.backend().is_host() || numbers->empty()) return upload(*numbers, partner.context());
  const auto owner = std::const_pointer_cast<Ints>(numbers);
  return {{{std::ssize(*owner)}, DType::kInt64},
          Context(),
          reinterpret_cast<std::byte*>(owner->data()),
          owner};
}

NDArray as_operand(Ints numbers, const NDArray& partner) {
  return as_operand(std::make_shared<Ints>(std::move(numbers)), partner);
}

NDArray collect(const NDArray& items, Ints slots) {
  return collect(items, as_operand(std::move(slots), items));
}

NDArray collect(const NDArray& items, const NDArray& slots) {
  const Unrecorded unrecorded;
  const NDArray places =
      &slots.backend() == &items.backend() ? slots : copy_to(slots, items.context());
  return compute("collecting sparse values", {items, places}, {}, [&](const Values& in) {
    Shape shape = in[0].shape();
    shape[0] = in[1].size();
    if (in[0].size() == 0) return constant(in[0].graph(), 0, in[0].dtype(), shape);
    if (items.backend().is_host()) {
      return on_host(in, in[0].dtype(), {shape}, [](const auto& from, const auto& to) {
        cpu::collect_items(from[0], from[1].template as<const int64_t>(), to[0].data);
      })[0];
    }
    const Value found = cast(greater_equal(in[1], 0), in[0].dtype());
    return select(along_axis(found, 0, in[0].rank()), take(in[0], maximum(in[1], 0), 0), 0);
  });
}

NDArray make(StorageType storage, const Shape& shape, Parts parts) {
  const Shape needed = values_shape(storage, shape, std::ssize(parts.pattern->indices));
  if (parts.values.shape() != needed) {
    fail_as(ErrorKind::kValue, "a ", name_of(storage), " array of shape ", shape, " with ",
            needed[0], " indices needs data of shape ", needed, ", not ", parts.values.shape());
  }
  auto contents = std::make_shared<SparseContents>();
  contents->parts = {parts.values.detached(), std::move(parts.pattern)};
  return {{shape, parts.values.dtype()}, parts.values.context(), storage, std::move(contents)};
}

NDArray zeros(StorageType storage, const TensorType& type, Context context) {
  PatternPointer nothing = pattern_from_positions(storage, type.shape, {});
  return make(storage, type.shape,
              {NDArray({values_shape(storage, type.shape, 0), type.dtype}, context), nothing});
}

NDArray accumulated(StorageType storage, const Shape& shape, const Ints& positions,
                    const NDArray& values) {
  auto [stored, slots] = distinct(positions, capacity(storage, shape));
  const NDArray sums = spread(values, std::move(slots), std::ssize(stored));
  return make(storage, shape, {sums, pattern_from_positions(storage, shape, std::move(stored))});
}

Parts stored_parts(const NDArray& array) {
  require(array.is_sparse(), "this needs a sparse array");
  SparseContents& contents = array.sparse_contents();
  const std::lock_guard lock(contents.mutex);
  return contents.parts;
}

void replace_parts(const NDArray& array, Parts parts) {
  SparseContents& contents = array.sparse_contents();
  const std::lock_guard lock(contents.mutex);
  std::swap(contents.parts, parts);
}

Parts parts_of(const NDArray& array) {
  check_format(array, false);
  Parts parts = stored_parts(array);
  if (parts.pattern->ordered) return parts;
  return stored_parts(
      accumulated(array.storage_type(), array.shape(), parts.pattern->positions(), parts.values));
}

void check_format(const NDArray& array, bool full) {
  const auto [values, pattern] = stored_parts(array);
  const std::string_view format = name_of(array.storage_type());
  require(pattern->fault.empty(), "the ", format, " array is malformed: ", pattern->fault);
  const Shape needed =
      values_shape(array.storage_type(), array.shape(), std::ssize(pattern->indices));
  require(values.shape() == needed, "the ", format, " array is malformed: its values have shape ",
          values.shape(), ", but its indices need ", needed);
  require(pattern->ordered || !full, "the ", format, " array is malformed: its indices must rise",
          array.storage_type() == StorageType::kCsr ? " within each row" : "");
}

NDArray converted(const NDArray& array, StorageType storage) {
  if (array.storage_type() == storage) return array;
  const NDArray dense = array.is_sparse() ? to_dense(array) : array;
  return storage == StorageType::kDense ? dense : from_dense(dense, storage);
}

void assign(const NDArray& target, const NDArray& source) {
  require(target.type() == source.type(), "out has shape ", target.shape(), " and dtype ",
          target.dtype(), ", but the result has shape ", source.shape(), " and dtype ",
          source.dtype());
  const Unrecorded unrecorded;
  const NDArray alike = converted(source, target.storage_type());
  if (target.is_sparse()) {
    const auto [values, pattern] = stored_parts(alike);
    replace_parts(target, {copy_to(values, target.context()), pattern});
  } else {
    NDArray handle = target.detached();
    copy_into(handle, alike);
  }
}

NDArray read_items(const NDArray& array, StorageType storage, const Ints& positions) {
  if (array.storage_type() != storage)
    return collect(as_items(converted(array, StorageType::kDense), storage), positions);
  const auto [values, pattern] = parts_of(array);
  Ints slots = positions;
  for (int64_t& slot : slots) slot = pattern->slot_of(slot);
  return collect(values, std::move(slots));
}

void write_rows(const NDArray& array, const Ints& rows, const NDArray& values) {
  if (values.type().size() == 0) return;
  NDArray target = array.detached();
  Ints slots = rows;
  if (array.is_sparse()) {
    Parts parts = parts_of(array);
    for (int64_t& slot : slots) slot = parts.pattern->slot_of(slot);
    if (std::find(slots.begin(), slots.end(), -1) != slots.end()) {
      slots = rows;
      parts = {to_dense(array), pattern_from_positions(StorageType::kRowSparse, array.shape(),
                                                       axis_range(0, array.shape()[0]))};
    }
    target = parts.values;
    replace_parts(array, parts);
  }
  compute(
      "writing rows", {target, upload(slots, array.context()), values}, {},
      [](const Values& in) { return put(in[0], in[1], in[2], 0, Combine::kReplace); }, target);
}

void add_into_dense(const NDArray& dense, const NDArray& more, double factor) {
  const auto [values, pattern] = parts_of(more);
  if (values.type().size() == 0) return;
  const NDArray items = as_items(dense, more.storage_type());
  compute(
      "adding a sparse array", {items, as_operand(pattern->positions(), dense), values},
      {std::bit_cast<int64_t>(factor)},
      [&](const Values& in) { return put(in[0], in[1], in[2] * factor, 0, Combine::kAdd); }, items);
}

}  // namespace mxrt::sparse

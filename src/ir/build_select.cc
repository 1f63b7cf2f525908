// Builders of the primitives that reduce, order or index along axes.

#include "ir/bounds.h"
#include "ir/graph.h"
#include "ir/top_k.h"

namespace mxrt::ir {
namespace {

/// (the axes before, the axis, the axes after)
Shape around(const Shape& shape, int64_t axis) {
  return {element_count(shape, 0, axis), shape[axis],
          element_count(shape, axis + 1, std::ssize(shape))};
}

Shape with_size(Shape shape, int64_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

/// Indices in the form that Gather and Scatter take, and the shape of what they select.
struct Selection {
  int64_t axis;
  Value indices;
  Shape shape;
};

Selection whole_slices(Value x, Value indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  const Value column = along_axis(cast(indices, DType::kInt64), 1, 3);
  return {axis, broadcast_to(column, with_size(around(x.shape(), axis), 1, indices.size())), shape};
}

Selection single_elements(Value x, Value indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  require(indices.rank() == x.rank(), "indices of shape ", indices.shape(),
          " must have the rank of the array, which has shape ", x.shape());
  const Shape shape = with_size(x.shape(), axis, indices.size(axis));
  return {axis, reshape(broadcast_to(cast(indices, DType::kInt64), shape), around(shape, axis)),
          shape};
}

Value gather(Value x, const Selection& selection) {
  const Value data = reshape(x, around(x.shape(), selection.axis));
  const TensorType type{selection.indices.shape(), x.dtype()};
  const Gather gather{is_in_range(selection.indices, data.size(1))};
  return reshape(x.graph().add(gather, {data, selection.indices}, type), selection.shape);
}

Value scatter(Value base, const Selection& selection, Value updates, Combine combine) {
  require(base.dtype() == updates.dtype(), "cannot write ", updates.dtype(),
          " values into an array of ", base.dtype());
  const DType working = combine == Combine::kAdd ? widened(base.dtype()) : base.dtype();
  const Value data = reshape(cast(base, working), around(base.shape(), selection.axis));
  updates =
      reshape(broadcast_to(cast(updates, working), selection.shape), selection.indices.shape());
  const Scatter scatter{combine, is_in_range(selection.indices, data.size(1))};
  const Value result = base.graph().add(scatter, {data, selection.indices, updates}, data.type());
  return cast(reshape(result, base.shape()), base.dtype());
}

}  // namespace

Value reduce(Reducer reducer, Value x, const Ints& axes) {
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[normalize_axis(axis, x.rank())] = 1;
  if (shape == x.shape()) return x;
  if (x.size() > 0) return x.graph().add(Reduce{reducer}, {x}, {shape, x.dtype()});
  require(reducer == Reducer::kSum || reducer == Reducer::kProduct || element_count(shape) == 0,
          "an empty array of shape ", x.shape(), " has no largest or smallest element");
  return constant(x.graph(), reducer == Reducer::kProduct ? 1 : 0, x.dtype(), shape);
}

Value mean(Value x, const Ints& axes) {
  const Value total = sum(is_float(x.dtype()) ? widen(x) : cast(x, DType::kInt64), axes);
  const int64_t count = total.size() == 0 ? 1 : x.size() / total.size();
  return cast(total / static_cast<double>(count), x.dtype());
}

Value sum_to(Value x, const Shape& shape) {
  const int64_t lead = x.rank() - std::ssize(shape);
  Ints axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis < lead || shape[axis - lead] == 1) axes.push_back(axis);
  }
  return reshape(sum(x, axes), shape);
}

Value arg_reduce(Reducer reducer, Value x, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  require(x.size(axis) > 0, "axis ", axis, " of shape ", x.shape(), " is empty");
  const Value data = reshape(widen(x), around(x.shape(), axis));
  const TensorType type{with_size(data.shape(), 1, 1), DType::kInt64};
  return reshape(x.graph().add(ArgReduce{reducer}, {data}, type), with_size(x.shape(), axis, 1));
}

Value arg_top_k(Value x, int64_t axis, int64_t count, bool descending) {
  axis = normalize_axis(axis, x.rank());
  require(count >= 0 && count <= x.size(axis), "k must be at most the axis's size ", x.size(axis),
          ", not ", count);
  const Value data = reshape(x, around(x.shape(), axis));
  const TensorType type{with_size(data.shape(), 1, count), DType::kInt64};
  return reshape(x.graph().add(ArgSort{descending}, {data}, type),
                 with_size(x.shape(), axis, count));
}

Value arg_sort(Value x, int64_t axis, bool descending) {
  return arg_top_k(x, axis, x.size(axis), descending);
}

Value cumulative_sum(Value x, int64_t axis) {
  const Value data =
      reshape(cast(x, working_dtype(x.dtype())), around(x.shape(), normalize_axis(axis, x.rank())));
  return cast(reshape(x.graph().add(Scan{}, {data}, data.type()), x.shape()), x.dtype());
}

Value take(Value x, Value indices, int64_t axis) {
  return gather(x, whole_slices(x, indices, axis));
}

Value take_along(Value x, Value indices, int64_t axis) {
  return gather(x, single_elements(x, indices, axis));
}

Value put(Value base, Value indices, Value updates, int64_t axis, Combine combine) {
  return scatter(base, whole_slices(base, indices, axis), updates, combine);
}

Value put_along(Value base, Value indices, Value updates, int64_t axis, Combine combine) {
  return scatter(base, single_elements(base, indices, axis), updates, combine);
}

}  // namespace mxrt::ir

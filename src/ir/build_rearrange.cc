#include <algorithm>

#include "ir/graph.h"

namespace mxrt::ir {
namespace {

Value first_operand(Value value) { return value.graph().value(node_of(value).operands[0]); }

/// Checks that a region lies inside `whole`, and returns whether it is all of it, in order.
bool check_region(const Shape& whole, const Ints& start, const Ints& step, const Shape& region) {
  require(
      start.size() == whole.size() && step.size() == whole.size() && region.size() == whole.size(),
      "a region of shape ", region, " does not have the rank of shape ", whole);
  if (element_count(region) == 0) return region == whole;
  bool in_order = region == whole;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    int64_t reach = 0;
    const bool overflowed = __builtin_mul_overflow(region[axis] - 1, step[axis], &reach);
    require(!overflowed && step[axis] != 0 && start[axis] >= 0 && start[axis] < whole[axis] &&
                reach >= -start[axis] && reach < whole[axis] - start[axis],
            "a region of shape ", region, " from ", start, " in steps of ", step,
            " does not fit in shape ", whole);
    in_order &= start[axis] == 0;
  }
  return in_order;
}

}  // namespace

Value reshape(Value x, const Shape& shape) {
  require(element_count(shape) == x.size(), "an array of shape ", x.shape(), " has ", x.size(),
          " elements and cannot take shape ", shape, ", which has ", element_count(shape));
  if (x.shape() == shape) return x;
  if (is<Reshape>(node_of(x).primitive)) return reshape(first_operand(x), shape);
  return x.graph().add(Reshape{}, {x}, {shape, x.dtype()});
}

Value transpose(Value x, const Ints& order) {
  const Ints identity = axis_range(0, x.rank());
  Ints axes;
  for (const int64_t axis : order) axes.push_back(normalize_axis(axis, x.rank()));
  require(std::is_permutation(axes.begin(), axes.end(), identity.begin(), identity.end()), "axes ",
          order, " must name each axis of shape ", x.shape(), " once");
  if (axes == identity) return x;
  if (const auto* inner = std::get_if<Transpose>(&node_of(x).primitive)) {
    for (int64_t& axis : axes) axis = inner->order[axis];
    return transpose(first_operand(x), axes);
  }
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(x.shape()[axis]);
  return x.graph().add(Transpose{axes}, {x}, {shape, x.dtype()});
}

Value swap_axes(Value x, int64_t first, int64_t second) {
  Ints order = axis_range(0, x.rank());
  std::swap(order[normalize_axis(first, x.rank())], order[normalize_axis(second, x.rank())]);
  return transpose(x, order);
}

Value broadcast_to(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Shape aligned = x.shape();
  bool fits = aligned.size() <= shape.size();
  if (fits) aligned.insert(aligned.begin(), shape.size() - aligned.size(), 1);
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    fits = aligned[axis] == shape[axis] || aligned[axis] == 1;
  }
  require(fits, "shape ", x.shape(), " cannot be broadcast to ", shape);
  x = reshape(x, aligned);
  return aligned == shape ? x : x.graph().add(Broadcast{}, {x}, {shape, x.dtype()});
}

Value expand_dims(Value x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + normalize_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Value squeeze(Value x, const Ints& axes) {
  constexpr int64_t kDropped = -1;
  Shape shape = x.shape();
  for (const int64_t axis : axes) {
    int64_t& size = shape[normalize_axis(axis, x.rank())];
    require(size != kDropped, "axes ", axes, " name one axis twice");
    require(size == 1, "axis ", axis, " of shape ", x.shape(), " does not have size 1");
    size = kDropped;
  }
  erase(shape, kDropped);
  return reshape(x, shape);
}

Value along_axis(Value vector, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[normalize_axis(axis, rank)] = vector.size();
  return reshape(vector, shape);
}

Value slice(Value x, const Ints& start, const Ints& step, const Shape& shape) {
  if (check_region(x.shape(), start, step, shape)) return x;
  return x.graph().add(Slice{start, step}, {x}, {shape, x.dtype()});
}

Value slice_axis(Value x, int64_t axis, int64_t begin, int64_t end) {
  axis = normalize_axis(axis, x.rank());
  Ints start(x.rank(), 0);
  Shape shape = x.shape();
  start[axis] = begin;
  shape[axis] = end - begin;
  return slice(x, start, Ints(x.rank(), 1), shape);
}

Value overwrite(Value base, Value x, const Ints& start, const Ints& step) {
  require(base.dtype() == x.dtype(), "cannot write ", x.dtype(), " values into an array of ",
          base.dtype());
  if (check_region(base.shape(), start, step, x.shape())) return x;
  return x.graph().add(Overwrite{start, step}, {base, x}, base.type());
}

Value embed(Value x, const Ints& start, const Ints& step, const Shape& shape) {
  return overwrite(constant(x.graph(), 0, x.dtype(), shape), x, start, step);
}

Value pad(Value x, const Ints& before, const Ints& after, double fill) {
  require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(), "padding ", before,
          " and ", after, " must have an entry for each axis of shape ", x.shape());
  Shape shape = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) shape[axis] += before[axis] + after[axis];
  return overwrite(constant(x.graph(), fill, x.dtype(), shape), x, before, Ints(x.rank(), 1));
}

Value concat(const Values& parts, int64_t axis) {
  require(!parts.empty(), "there must be at least one array to join");
  const Value first = parts[0];
  axis = normalize_axis(axis, first.rank());
  Shape shape = first.shape();
  int64_t total = 0;
  for (const Value part : parts) {
    if (part.rank() == first.rank()) shape[axis] = part.size(axis);
    require(part.shape() == shape, "shapes ", first.shape(), " and ", part.shape(),
            " cannot be joined on axis ", axis, ". They must agree on every other axis.");
    require(part.dtype() == first.dtype(), "cannot join arrays of ", first.dtype(), " and ",
            part.dtype());
    total += shape[axis];
  }
  shape[axis] = total;
  return parts.size() == 1 ? first : first.graph().add(Concat{axis}, parts, {shape, first.dtype()});
}

}  // namespace mxrt::ir

// Operators that read or write a regular region of an array.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Region {
  explicit Region(const Shape& whole)
      : start(whole.size(), 0), step(whole.size(), 1), shape(whole) {}
  Ints start, step;
  Shape shape;

  /// Narrows a whole axis as Python's begin:end:stride does.
  void narrow(size_t axis, std::optional<int64_t> begin, std::optional<int64_t> end,
              int64_t stride) {
    const int64_t size = shape[axis];
    if (size == kUnknown) return;
    const int64_t least = stride > 0 ? 0 : -1;
    const int64_t most = least + size;
    const auto place = [&](int64_t index) {
      return std::clamp(index < 0 ? index + size : index, least, most);
    };
    const int64_t first = begin ? place(*begin) : (stride > 0 ? least : most);
    const int64_t last = end ? place(*end) : (stride > 0 ? most : least);
    stride = std::clamp(stride, -size - 1, size + 1);
    const int64_t distance = std::max<int64_t>(stride > 0 ? last - first : first - last, 0);
    shape[axis] = ceil_div(distance, std::abs(stride));
    start[axis] = first;
    step[axis] = shape[axis] > 1 ? stride : 1;
  }
  Value read(Value x) const { return slice(x, start, step, shape); }
};

struct Slicing : Operator {
  OptionalInts begin, end, step;

  void declare_bounds(Declaration& d) {
    d.attribute("begin", &begin, "The first position on each leading axis.", kRequired);
    d.attribute("end", &end, "The position after the last on each leading axis.", kRequired);
    d.attribute("step", &step, "The step on each leading axis; 1 by default.");
  }
  Region region(const Shape& data) const {
    require(begin.size() == end.size() && (step.empty() || step.size() == begin.size()), "begin ",
            begin, ", end ", end, " and step ", step, " must have equally many entries");
    require(std::ssize(begin) <= std::ssize(data), "begin ", begin, " has more entries than data ",
            data, " has axes");
    Region result(data);
    for (size_t axis = 0; axis < begin.size(); ++axis) {
      const int64_t stride = step.empty() ? 1 : step[axis].value_or(1);
      require(stride != 0, "step ", step, " must not hold 0");
      result.narrow(axis, begin[axis], end[axis], stride);
    }
    return result;
  }
};

struct SliceOp final : Slicing {
  void declare(Declaration& d) override {
    declare_bounds(d);
    d.input("data");
  }
  Values lower(Call& in) const override { return {region(in[0].shape()).read(in[0])}; }
  void complete_shapes(PartialShapes& shapes) const override {
    if (const PartialShape& data = shapes.inputs[0]) merge(shapes.outputs[0], region(*data).shape);
  }
};

struct SliceAssign final : Slicing {
  void declare(Declaration& d) override {
    declare_bounds(d);
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    const Region target = region(in[0].shape());
    expect_shape("rhs", in[1], target.shape, "the region");
    return {overwrite(in[0], in[1], target.start, target.step)};
  }
};

struct SliceAssignScalar final : Slicing {
  Scalar scalar;

  void declare(Declaration& d) override {
    d.attribute("scalar", &scalar, "The number to write.");
    declare_bounds(d);
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Region target = region(in[0].shape());
    const Value filling = broadcast_to(in.scalar(scalar, in[0].dtype()), target.shape);
    return {overwrite(in[0], filling, target.start, target.step)};
  }
};

struct SliceAxis final : Operator {
  int64_t axis = 0;
  int64_t begin = 0;
  std::optional<int64_t> end;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to narrow.", kRequired);
    d.attribute("begin", &begin, "The first position.", kRequired);
    d.attribute("end", &end, "The position after the last, or None for all the rest.", kRequired);
    d.input("data");
  }
  std::pair<int64_t, int64_t> bounds(const Shape& data) const {
    const int64_t size = data[normalize_axis(axis, std::ssize(data))];
    const auto wrap = [&](int64_t index) { return index < 0 ? index + size : index; };
    const int64_t first = wrap(begin);
    const int64_t last = wrap(end.value_or(size));
    require(0 <= first && (first < last || size == 0) && first <= last && last <= size,
            "begin=", begin, " and end=", end, " must select part of axis ", axis, " of data ",
            data);
    return {first, last};
  }
  Values lower(Call& in) const override {
    const auto [first, last] = bounds(in[0].shape());
    return {slice_axis(in[0], axis, first, last)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape shape = shapes.inputs[0];
    if (!shape) return;
    if (int64_t& size = (*shape)[normalize_axis(axis, std::ssize(*shape))]; size != kUnknown) {
      const auto [first, last] = bounds(*shape);
      size = last - first;
    }
    merge(shapes.outputs[0], shape);
  }
};

struct SliceLike final : Operator {
  Ints axes;

  void declare(Declaration& d) override {
    d.attribute("axes", &axes, "The axes to narrow; all by default.");
    d.input("data");
    d.input("shape_like", {.typing = Typing::kFree});
  }
  Values lower(Call& in) const override {
    require(!axes.empty() || in[0].rank() == in[1].rank(), "data ", in[0].shape(),
            " and shape_like ", in[1].shape(), " must have one rank, unless axes is given");
    Region region(in[0].shape());
    for (const int64_t given : axes.empty() ? axis_range(0, in[0].rank()) : axes) {
      const int64_t axis = normalize_axis(given, in[0].rank());
      require(in[1].size(axis) <= in[0].size(axis), "shape_like ", in[1].shape(),
              " is larger than data ", in[0].shape(), " on axis ", axis);
      region.shape[axis] = in[1].size(axis);
    }
    return {region.read(in[0])};
  }
};

struct Reverse final : ShapePreserving {
  Ints axes;

  void declare(Declaration& d) override {
    d.attribute("axis", &axes, "The axes to reverse.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override {
    Region region(in[0].shape());
    for (const int64_t axis : axes) region.narrow(normalize_axis(axis, in[0].rank()), {}, {}, -1);
    return {region.read(in[0])};
  }
};

struct Diag final : Operator {
  int64_t k = 0;
  int64_t axis1 = 0;
  int64_t axis2 = 1;

  void declare(Declaration& d) override {
    d.attribute("k", &k, "The diagonal: positive above the main one, negative below.");
    d.attribute("axis1", &axis1, "The axis of the rows.");
    d.attribute("axis2", &axis2, "The axis of the columns.");
    d.input("data");
  }
  void validate() const override {
    constexpr int64_t kLimit = int64_t{1} << 31;
    require(k > -kLimit && k < kLimit, "k must be below ", kLimit, " in size, not ", k);
  }
  /// Where the diagonal starts in a flattened matrix.
  int64_t offset(int64_t columns) const { return k >= 0 ? k : -k * columns; }

  Value spread(Value vector) const {
    const int64_t side = vector.size() + std::abs(k);
    const Shape square{side, side};
    return reshape(embed(vector, {offset(side)}, {side + 1}, {element_count(square)}), square);
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    if (x.rank() == 1) return {spread(x)};
    const Ints plane{normalize_axis(axis1, x.rank()), normalize_axis(axis2, x.rank())};
    require(plane[0] != plane[1], "axis1 and axis2 must differ, but both are ", plane[0]);
    Ints others = axis_range(0, x.rank());
    for (const int64_t axis : plane) erase(others, axis);
    const Value moved = transpose(x, joined(others, plane));
    const int64_t rows = x.size(axis1);
    const int64_t columns = x.size(axis2);
    const int64_t length = k >= 0 ? std::min(rows, columns - k) : std::min(rows + k, columns);
    require(length > 0, "data ", x.shape(), " has no diagonal k=", k);
    const Shape batch = sizes(moved.shape(), 0, x.rank() - 2);
    const Value matrices = reshape(moved, {element_count(batch), rows * columns});
    const Value diagonals =
        slice(matrices, {0, offset(columns)}, {1, columns + 1}, {matrices.size(0), length});
    return {reshape(diagonals, joined(batch, {length}))};
  }
};

const Family kFamily([] {
  define<SliceOp>("slice crop", "A region, chosen as Python's slices do.");
  define<SliceAssign>("_slice_assign _crop_assign", "lhs with a region replaced by rhs.");
  define<SliceAssignScalar>("_slice_assign_scalar _crop_assign_scalar",
                            "data with a region filled with one number.");
  define<SliceAxis>("slice_axis", "A range of one axis.");
  define<SliceLike>("slice_like", "The leading corner of data, as large as another array.");
  define<Reverse>("reverse flip", "Reverses the order along some axes.");
  define<Diag>("diag", "A diagonal of a matrix; or, given a vector, a matrix with that diagonal.");
});

}  // namespace
}  // namespace mxrt::ops

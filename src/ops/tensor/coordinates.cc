// Operators that number the elements of an array, or convert between ways to do so.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Numbering : Operator {
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of the array; its first size may be -1.", kRequired);
    d.input("data");
  }
  void validate() const override {
    require(!shape.empty() &&
                std::all_of(shape.begin() + 1, shape.end(), [](int64_t size) { return size >= 1; }),
            "shape must have an axis, and positive sizes after the first, but is ", shape);
  }
};

struct Ravel final : Numbering {
  Values lower(Call& in) const override {
    require(in[0].rank() >= 2 && in[0].size(0) == std::ssize(shape), "data has shape ",
            in[0].shape(), ", but needs a row for each axis of shape ", shape);
    const Value coordinates = cast(in[0], DType::kInt64);
    Value position = slice_at(coordinates, 0, 0);
    for (int64_t axis = 1; axis < std::ssize(shape); ++axis)
      position = position * static_cast<double>(shape[axis]) + slice_at(coordinates, 0, axis);
    return {cast(squeeze(position, {0}), in[0].dtype())};
  }
};

struct Unravel final : Numbering {
  Values lower(Call& in) const override {
    Values rows(shape.size());
    rows[0] = expand_dims(cast(in[0], DType::kInt64), 0);
    for (size_t axis = shape.size() - 1; axis > 0; --axis) {
      rows[axis] = mod(rows[0], static_cast<double>(shape[axis]));
      rows[0] = rows[0] / static_cast<double>(shape[axis]);
    }
    return {cast(concat(rows, 0), in[0].dtype())};
  }
};

struct IndexArray final : Operator {
  std::optional<Ints> axes;

  void declare(Declaration& d) override {
    d.attribute("axes", &axes, "The axes whose coordinates are wanted; all by default.");
    d.input("data");
    d.output("output", DType::kInt64);
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    Values parts{constant(in.graph(), 0, DType::kInt64, joined(x.shape(), {0}))};  // for no axes
    for (const int64_t axis : axes.value_or(axis_range(0, x.rank())))
      parts.push_back(expand_dims(broadcast_to(positions(x, axis), x.shape()), -1));
    return {concat(parts, -1)};
  }
};

struct ArangeLike final : Operator {
  Scalar start{0};
  Scalar step{1};
  int64_t repeat = 1;
  std::optional<int64_t> axis;

  void declare(Declaration& d) override {
    d.attribute("start", &start, "The first number.");
    d.attribute("step", &step, "The distance between numbers.");
    d.attribute("repeat", &repeat, "How many times each number appears.");
    d.hint("ctx");
    d.attribute("axis", &axis, "Return a vector as long as this axis, not the shape of data.");
    d.input("data");
  }
  void validate() const override { expect_positive("repeat", repeat); }
  Values lower(Call& in) const override {
    const Shape shape = axis ? Shape{in[0].size(*axis)} : in[0].shape();
    const DType working = is_float(in[0].dtype()) ? DType::kFloat64 : DType::kInt64;
    const Value index = iota(in.graph(), element_count(shape)) / static_cast<double>(repeat);
    const Value numbers =
        cast(index, working) * in.scalar(step, working) + in.scalar(start, working);
    return {reshape(cast(numbers, in[0].dtype()), shape)};
  }
};

const Family kFamily([] {
  define<Ravel>("_ravel_multi_index ravel_multi_index",
                "The position in a flattened array for each column of coordinates.");
  define<Unravel>("_unravel_index unravel_index",
                  "A column of coordinates for each position in a flattened array.");
  define<IndexArray>("_contrib_index_array",
                     "The coordinates of each element, on a new last axis.");
  define<ArangeLike>("_contrib_arange_like", "Numbers a given step apart, as many as data has.");
});

}  // namespace
}  // namespace mxrt::ops

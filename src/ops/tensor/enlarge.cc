// Operators that enlarge an array by repeating or padding it.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Broadcasts without adding axes.
Value stretch(Value x, const Shape& shape) {
  require(std::ssize(shape) == x.rank(), "shape ", x.shape(), " cannot be broadcast to ", shape,
          ", which has another rank");
  return broadcast_to(x, shape);
}

struct BroadcastTo final : Operator {
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of the result; 0 keeps a size.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    Shape target = shape;
    for (int64_t axis = 0; axis < std::min(std::ssize(shape), in[0].rank()); ++axis) {
      if (target[axis] == (in.mode().numpy_shape ? kUnknown : 0)) target[axis] = in[0].size(axis);
    }
    return {stretch(in[0], target)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape target = shapes.inputs[0];
    if (!target || target->size() != shape.size()) return;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      // What a 0 means for an axis of size 1 depends on the mode.
      int64_t& size = (*target)[axis];
      size = shape[axis] > 0 ? shape[axis] : (size == 1 ? kUnknown : size);
    }
    merge(shapes.outputs[0], target);
  }
};

struct BroadcastAxis final : Operator {
  Ints axes, size;

  void declare(Declaration& d) override {
    d.attribute("axis", &axes, "The axes to enlarge, which must have size 1.");
    d.attribute("size", &size, "Their new sizes.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    require(axes.size() == size.size(), "axis ", axes, " and size ", size,
            " must have equally many entries");
    Shape shape = in[0].shape();
    for (size_t i = 0; i < axes.size(); ++i) shape[normalize_axis(axes[i], in[0].rank())] = size[i];
    return {stretch(in[0], shape)};
  }
};

struct BroadcastLike final : Operator {
  std::optional<Ints> lhs_axes, rhs_axes;

  void declare(Declaration& d) override {
    d.attribute("lhs_axes", &lhs_axes, "The axes to enlarge; all by default.");
    d.attribute("rhs_axes", &rhs_axes, "The axes of rhs that give their sizes.");
    d.input("lhs");
    d.input("rhs", {.typing = Typing::kFree});
  }
  Values lower(Call& in) const override {
    if (!lhs_axes && !rhs_axes) return {stretch(in[0], in[1].shape())};
    const Ints to = lhs_axes.value_or(Ints());
    const Ints from = rhs_axes.value_or(Ints());
    require(!to.empty() && to.size() == from.size(), "lhs_axes ", lhs_axes, " and rhs_axes ",
            rhs_axes, " must have equally many entries, and at least one");
    Shape shape = in[0].shape();
    for (size_t i = 0; i < to.size(); ++i)
      shape[normalize_axis(to[i], in[0].rank())] = in[1].size(from[i]);
    return {stretch(in[0], shape)};
  }
};

struct Tile final : Operator {
  Ints reps;

  void declare(Declaration& d) override {
    d.attribute("reps", &reps, "The number of copies on each of the last axes.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override {
    const size_t rank = std::max(reps.size(), in[0].shape().size());
    const Shape data = joined(Shape(rank - in[0].rank(), 1), in[0].shape());
    const Ints counts = joined(Ints(rank - reps.size(), 1), reps);
    Shape single;
    Shape spread;
    for (size_t axis = 0; axis < rank; ++axis) {
      require(counts[axis] >= (in.mode().numpy_shape ? 0 : 1), "reps must be positive, but is ",
              reps);
      single.insert(single.end(), {1, data[axis]});
      spread.insert(spread.end(), {counts[axis], data[axis]});
    }
    const Value copies = broadcast_to(reshape(in[0], single), spread);
    Shape shape = data;
    for (size_t axis = 0; axis < rank; ++axis) shape[axis] *= counts[axis];
    return {reshape(copies, shape)};
  }
};

struct Repeat final : Operator {
  int64_t repeats = 0;
  std::optional<int64_t> axis;

  void declare(Declaration& d) override {
    d.attribute("repeats", &repeats, "The number of copies of each element.", kRequired);
    d.attribute("axis", &axis, "The axis to lengthen; by default, data is flattened.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    require(repeats >= 0, "repeats must not be negative, but is ", repeats);
    const Value x = axis ? in[0] : flat(in[0]);
    const int64_t place = normalize_axis(axis.value_or(0), x.rank());
    Shape shape = x.shape();
    shape.insert(shape.begin() + place + 1, repeats);
    const Value copies = broadcast_to(expand_dims(x, place + 1), shape);
    shape[place] *= repeats;
    return {reshape(copies, without_axis(shape, place + 1))};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape shape = shapes.inputs[0];
    if (!shape || !axis || repeats < 0) return;
    int64_t& size = (*shape)[normalize_axis(*axis, std::ssize(*shape))];
    size = known_count({size, repeats}, 0, 2);
    merge(shapes.outputs[0], shape);
  }
};

struct Pad final : Operator {
  std::string mode;
  Ints pad_width;
  double constant_value = 0;

  void declare(Declaration& d) override {
    d.attribute("mode", &mode, "What fills the margins.", kRequired, "constant|edge|reflect");
    d.attribute("pad_width", &pad_width, "The margins before and after each axis.", kRequired);
    d.attribute("constant_value", &constant_value, "The number for mode constant.");
    d.input("data");
  }
  /// The `width` elements before the start of an axis, or after its end.
  Value margin(Value x, int64_t axis, int64_t width, bool at_end) const {
    const int64_t size = x.size(axis);
    Shape shape = x.shape();
    shape[axis] = width;
    if (mode == "edge") {
      const int64_t edge = at_end ? size - 1 : 0;
      return broadcast_to(slice_axis(x, axis, edge, edge + 1), shape);
    }
    require(width < size, "a reflected margin must be below the axis's size ", size, ", not ",
            width);
    Ints start(x.rank(), 0);
    Ints step(x.rank(), 1);
    start[axis] = at_end ? size - 2 : width;
    step[axis] = -1;
    return slice(x, start, step, shape);
  }
  Values lower(Call& in) const override {
    Value x = in[0];
    require(std::ssize(pad_width) == 2 * x.rank(), "pad_width ", pad_width,
            " must have two entries for each axis of data ", x.shape());
    Ints before;
    Ints after;
    for (size_t i = 0; i < pad_width.size(); ++i) {
      constexpr int64_t kLimit = int64_t{1} << 56;
      require(pad_width[i] >= 0 && pad_width[i] < kLimit, "each entry of pad_width ", pad_width,
              " must be at least 0 and below ", kLimit);
      (i % 2 == 0 ? before : after).push_back(pad_width[i]);
    }
    if (mode == "constant") return {pad(x, before, after, constant_value)};
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      Values parts{x};
      if (before[axis] > 0) parts.insert(parts.begin(), margin(x, axis, before[axis], false));
      if (after[axis] > 0) parts.push_back(margin(x, axis, after[axis], true));
      x = concat(parts, axis);
    }
    return {x};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape shape = shapes.inputs[0];
    if (!shape || pad_width.size() != 2 * shape->size()) return;
    for (size_t i = 0; i < pad_width.size(); ++i) {
      if (int64_t& size = (*shape)[i / 2]; size != kUnknown) size += pad_width[i];
    }
    merge(shapes.outputs[0], shape);
  }
};

const Family kFamily([] {
  define<BroadcastTo>("broadcast_to", "Enlarges the axes of size 1 to give a shape.");
  define<BroadcastAxis>("broadcast_axis broadcast_axes", "Enlarges some axes of size 1.");
  define<BroadcastLike>("broadcast_like", "Enlarges the axes of size 1 to the sizes of rhs.");
  define<Tile>("tile", "Repeats the whole array.");
  define<Repeat>("repeat", "Repeats each element.");
  define<Pad>("Pad pad", "Adds margins.");
});

}  // namespace
}  // namespace mxrt::ops

// Operators that change the shape, or move elements along axes.

#include <algorithm>

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

Value with_shape(Value x, const Shape& shape) {
  return result_of("_np_reshape", {x}, {{"newshape", to_text(shape)}});
}

Value flipped(Value x, const Ints& axes) {
  return result_of("reverse", {x}, {{"axis", to_text(axes)}});
}

struct CodedReshape final : Operator {
  Ints newshape;
  bool reverse = false;
  std::string order = "C";

  void declare(Declaration& d) override {
    d.attribute("newshape", &newshape,
                "-1 infers a size, -2 copies one, -3 skips an axis of size 1, -4 copies all that "
                "remain, -5 merges two axes, and -6 splits one into the two sizes that follow.",
                kRequired);
    d.attribute("reverse", &reverse, "Match the codes to the axes from the right.");
    d.attribute("order", &order, "The order of the elements.", Need::kOptional, "C");
    d.input("a");
  }
  Values lower(Call& in) const override {
    const auto directed = [&](const Ints& list) {
      return reverse ? Ints(list.rbegin(), list.rend()) : list;
    };
    const Ints codes = directed(newshape);
    const Shape source = directed(in[0].shape());
    size_t next = 0;
    const auto consume = [&] {
      require(next < source.size(), newshape, " refers to more axes than ", in[0].shape(), " has");
      return source[next++];
    };
    Shape shape;
    for (size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] == -2) {
        shape.push_back(consume());
      } else if (codes[i] == -3) {
        require(consume() == 1, newshape, " skips an axis of ", in[0].shape(), " that is not 1");
      } else if (codes[i] == -4) {
        while (next < source.size()) shape.push_back(consume());
      } else if (codes[i] == -5) {
        shape.push_back(element_count({consume(), consume()}));
      } else if (codes[i] == -6) {
        require(i + 2 < codes.size(), "-6 must be followed by two sizes, but newshape is ",
                newshape);
        const Value axis = iota(in.graph(), consume());
        shape = joined(shape, with_shape(axis, {codes[i + 1], codes[i + 2]}).shape());
        i += 2;
      } else {
        shape.push_back(codes[i]);
        ++next;
      }
    }
    return {with_shape(in[0], directed(shape))};
  }
};

/// Takes one array and a list of axes.
struct AlongAxes final : Operator {
  using Body = Value (*)(Value, const std::optional<Ints>&);
  AlongAxes(const char* input, const char* name, Body body)
      : input(input), name(name), body(body) {}
  const char* input;
  const char* name;
  Body body;
  std::optional<Ints> axes;

  void declare(Declaration& d) override {
    d.attribute(name, &axes, "The axes; by default, all that it can apply to.");
    d.input(input);
  }
  Values lower(Call& in) const override { return {body(in[0], axes)}; }
};

Value permuted(Value x, const std::optional<Ints>& axes) {
  if (axes && std::set(axes->begin(), axes->end()).size() != axes->size())
    fail_as(ErrorKind::kValue, "axes ", axes, " name one axis twice");
  return axes ? transpose(x, *axes) : result_of("transpose", {x});
}

Value squeezed(Value x, const std::optional<Ints>& axes) {
  if (x.rank() == 0 && (axes == Ints{0} || axes == Ints{-1})) return x;
  return axes ? squeeze(x, chosen_axes(axes, x.rank())) : result_of("squeeze", {x});
}

Value mirrored(Value x, const std::optional<Ints>& axes) {
  return flipped(x, chosen_axes(axes, x.rank()));
}

struct MoveAxis final : Operator {
  Ints source, destination;

  void declare(Declaration& d) override {
    d.attribute("source", &source, "The axes to move.", kRequired);
    d.attribute("destination", &destination, "Their new places.", kRequired);
    d.input("a");
  }
  Values lower(Call& in) const override {
    const int64_t rank = in[0].rank();
    const Ints from = chosen_axes(source, rank);
    const Ints to = chosen_axes(destination, rank);
    require(from.size() == to.size(), "source and destination must have equally many axes");
    const Ints places = joined(to, other_axes(to, rank));
    const Ints axes = joined(from, other_axes(from, rank));
    Ints order(rank);
    for (int64_t i = 0; i < rank; ++i) order[places[i]] = axes[i];
    return {transpose(in[0], order)};
  }
};

struct RollAxis final : Operator {
  int64_t axis = 0;
  int64_t start = 0;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to move.", kRequired);
    d.attribute("start", &start, "The axis that it comes to lie before.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const int64_t rank = in[0].rank();
    const int64_t from = normalize_axis(axis, rank);
    const int64_t next = start == rank ? rank : normalize_axis(start, rank);
    Ints order = other_axes({from}, rank);
    order.insert(order.begin() + next - (from < next ? 1 : 0), from);
    return {transpose(in[0], order)};
  }
};

struct Roll final : Operator {
  std::optional<Ints> shift, axis;

  void declare(Declaration& d) override {
    d.attribute("shift", &shift, "How far to move, on all the axes or on each.");
    d.attribute("axis", &axis, "The axes; by default, the flattened array is rolled.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Ints shifts = shift.value_or(Ints{0});
    const Ints axes = axis.value_or(Ints{0});
    Value x = axis ? in[0] : flat(in[0]);
    const int64_t count = broadcast_shapes({std::ssize(shifts)}, {std::ssize(axes)})[0];
    for (int64_t i = 0; i < count && x.size() > 0; ++i) {
      const int64_t along = axes[i % axes.size()];
      const int64_t size = x.size(along);
      const int64_t cut = (size - shifts[i % shifts.size()] % size) % size;
      x = concat({slice_axis(x, along, cut, size), slice_axis(x, along, 0, cut)}, along);
    }
    return {reshape(x, in[0].shape())};
  }
};

struct Rot90 final : Operator {
  int64_t k = 1;
  std::optional<Ints> axes;

  void declare(Declaration& d) override {
    d.attribute("k", &k, "The number of quarter turns.");
    d.attribute("axes", &axes, "It turns from the first of these towards the second.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Ints plane = chosen_axes(axes.value_or(Ints{0, 1}), in[0].rank());
    require(plane.size() == 2, "axes must name two axes");
    Value x = in[0];
    for (int64_t turn = 0; turn < (k & 3); ++turn)
      x = swap_axes(flipped(x, {plane[1]}), plane[0], plane[1]);
    return {x};
  }
};

struct BroadcastTo final : Operator {
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of the result; -2 keeps a size.");
    d.input("array");
  }
  Values lower(Call& in) const override {
    Shape target = shape;
    for (int64_t back = 1; back <= std::min(std::ssize(shape), in[0].rank()); ++back) {
      if (int64_t& size = target.end()[-back]; size == -2) size = in[0].size(-back);
    }
    return {broadcast_to(in[0], target)};
  }
};

struct Resize final : Operator {
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("new_shape", &shape, "The shape of the result.", kRequired);
    d.input("a");
  }
  Values lower(Call& in) const override {
    if (in[0].size() == 0) return {constant(in.graph(), 0, in[0].dtype(), shape)};
    const Value places = mod(iota(in.graph(), element_count(shape)), length_of(flat(in[0]), 0));
    return {reshape(take(flat(in[0]), places, 0), shape)};
  }
};

const Family kFamily([] {
  define<CodedReshape>("_npx_reshape _npi_reshape", "The same elements in a shape with codes.");
  define("_np_transpose", "Reorders the axes.", AlongAxes("a", "axes", permuted));
  define("_np_squeeze", "Removes axes of size 1.", AlongAxes("a", "axis", squeezed));
  define("_npi_flip", "Reverses the order along axes.", AlongAxes("data", "axis", mirrored));
  define<MoveAxis>("_np_moveaxis", "Moves some axes, and leaves the others in order.");
  define<RollAxis>("_npi_rollaxis", "Moves an axis to lie before another.");
  define<Roll>("_np_roll", "Shifts the elements, with those that leave coming in again.");
  define<Rot90>("_npi_rot90", "Turns the array in a plane.");
  define<BroadcastTo>("_npi_broadcast_to", "Repeats the array to fill a shape.");
  define<Resize>("_npi_resize", "The elements in order, repeated as often as a shape needs.");
});

}  // namespace
}  // namespace mxrt::ops

// Operators that change the shape or the order of the axes, and those that report the shape.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

constexpr int64_t kCopy = 0;
constexpr int64_t kInfer = -1;
constexpr int64_t kCopyRest = -2;
constexpr int64_t kMergeTwo = -3;
constexpr int64_t kSplitInTwo = -4;

Ints reversed(Ints entries) {
  std::reverse(entries.begin(), entries.end());
  return entries;
}

/// Sets the one unknown size of `shape`, if there is just one, so that it has `count` elements.
void infer_size(Shape& shape, int64_t count) {
  if (count == kUnknown || std::count(shape.begin(), shape.end(), kUnknown) != 1) return;
  int64_t& size = *std::find(shape.begin(), shape.end(), kUnknown);
  size = 1;
  size = count / std::max<int64_t>(element_count(shape), 1);
}

int64_t total_count(const Shape& shape) { return known_count(shape, 0, std::ssize(shape)); }

/// Replaces the special codes by sizes of `source`, leaving kInfer as unknown.
Shape expand_codes(const Ints& codes, const Shape& source) {
  Shape shape;
  size_t next = 0;
  const auto consume = [&] {
    require(next < source.size(), "shape ", codes, " refers to more axes than data ", source,
            " has");
    return source[next++];
  };
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == kCopy) {
      shape.push_back(consume());
    } else if (codes[i] == kCopyRest) {
      while (next < source.size()) shape.push_back(consume());
    } else if (codes[i] == kMergeTwo) {
      shape.push_back(total_count({consume(), consume()}));
    } else if (codes[i] == kSplitInTwo) {
      require(i + 2 < codes.size(), "-4 must be followed by two sizes, but shape is ", codes);
      const int64_t size = consume();
      Shape parts{codes[i + 1], codes[i + 2]};
      infer_size(parts, size);
      require(size == kUnknown || total_count(parts) == size, "an axis of size ", size,
              " cannot be split into ", codes[i + 1], " and ", codes[i + 2]);
      shape = joined(shape, parts);
      i += 2;
    } else {
      require(codes[i] >= kInfer, "the entries of shape must be at least -4, but it is ", codes);
      shape.push_back(codes[i]);
      ++next;
    }
  }
  return shape;
}

/// Reshapes to `shape`, one size of which may be unknown. `request` is what the caller wrote.
Value reshape_inferring(Value x, Shape shape, const Ints& request) {
  require(std::count(shape.begin(), shape.end(), kUnknown) <= 1,
          "only one size can be inferred, but shape is ", request);
  infer_size(shape, x.size());
  if (element_count(shape) != x.size()) {
    fail_as(ErrorKind::kValue, "data of shape ", x.shape(), " has ", x.size(),
            " elements and cannot take shape ", request);
  }
  return reshape(x, shape);
}

struct ReshapeOp final : Operator {
  Ints shape;
  bool reverse = false;
  Ints target_shape;
  bool keep_highest = false;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape,
                "The new shape. 0 copies a size, -1 infers one, -2 copies all that remain, -3 "
                "merges two axes, and -4 splits one into the two sizes that follow.");
    d.attribute("reverse", &reverse, "Match the codes to the axes from the right.");
    d.attribute("target_shape", &target_shape, "An older form of shape, in which 0 infers.");
    d.attribute("keep_highest", &keep_highest, "With target_shape, keep the first size.");
    d.input("data");
  }
  Shape requested(const Shape& data) const {
    if (!shape.empty() || target_shape.empty())
      return reverse ? reversed(expand_codes(reversed(shape), reversed(data)))
                     : expand_codes(shape, data);
    Shape result = target_shape;
    std::replace(result.begin(), result.end(), int64_t{0}, kUnknown);
    if (keep_highest && !data.empty()) result[0] = data[0];
    return result;
  }
  Values lower(Call& in) const override {
    return {
        reshape_inferring(in[0], requested(in[0].shape()), shape.empty() ? target_shape : shape)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape& data = shapes.inputs[0];
    if (!data) return;
    const Shape output = requested(*data);
    merge(shapes.outputs[0], output);
    infer_size(*data, total_count(shapes.outputs[0].value_or(output)));
  }
};

struct NumpyReshape final : Operator {
  Ints newshape;
  std::string order = "C";

  void declare(Declaration& d) override {
    d.attribute("newshape", &newshape, "The new shape; -1 infers one size.", kRequired);
    d.attribute("order", &order, "The order of the elements.", Need::kOptional, "C");
    d.input("a");
  }
  Values lower(Call& in) const override { return {reshape_inferring(in[0], newshape, newshape)}; }
};

struct Flatten final : Operator {
  void declare(Declaration& d) override { d.input("data"); }
  static Shape flattened(const Shape& data) {
    expect_rank("data", data, 1);
    return {data[0], known_count(data, 1, std::ssize(data))};
  }
  Values lower(Call& in) const override { return {reshape(in[0], flattened(in[0].shape()))}; }
  void complete_shapes(PartialShapes& shapes) const override {
    if (const PartialShape& data = shapes.inputs[0]) merge(shapes.outputs[0], flattened(*data));
  }
};

struct ReshapeLike final : Operator {
  std::optional<int64_t> lhs_begin, lhs_end, rhs_begin, rhs_end;

  void declare(Declaration& d) override {
    d.attribute("lhs_begin", &lhs_begin, "The first axis of lhs to replace.");
    d.attribute("lhs_end", &lhs_end, "The axis of lhs after the last to replace.");
    d.attribute("rhs_begin", &rhs_begin, "The first axis of rhs to copy.");
    d.attribute("rhs_end", &rhs_end, "The axis of rhs after the last to copy.");
    d.input("lhs");
    d.input("rhs", {.typing = Typing::kFree});
  }
  static std::pair<int64_t, int64_t> span(Value x, std::optional<int64_t> begin,
                                          std::optional<int64_t> end) {
    const auto wrap = [&](int64_t axis) { return axis < 0 ? axis + x.rank() : axis; };
    const int64_t first = wrap(begin.value_or(0));
    const int64_t last = wrap(end.value_or(x.rank()));
    require(0 <= first && first <= last && last <= x.rank(), "shape ", x.shape(),
            " has no axes from ", begin, " to ", end);
    return {first, last};
  }
  Values lower(Call& in) const override {
    const auto [begin, end] = span(in[0], lhs_begin, lhs_end);
    const auto [from, to] = span(in[1], rhs_begin, rhs_end);
    const Shape head = joined(sizes(in[0].shape(), 0, begin), sizes(in[1].shape(), from, to));
    return {reshape(in[0], joined(head, sizes(in[0].shape(), end, in[0].rank())))};
  }
};

struct ExpandDims final : Operator {
  int64_t axis = 0;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The place of the new axis in the result.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override { return {expand_dims(in[0], axis)}; }
  void complete_shapes(PartialShapes& shapes) const override {
    if (PartialShape shape = shapes.inputs[0]) {
      shape->insert(shape->begin() + normalize_axis(axis, std::ssize(*shape) + 1), 1);
      merge(shapes.outputs[0], shape);
    }
    if (const PartialShape& output = shapes.outputs[0])
      merge(shapes.inputs[0], without_axis(*output, axis));
  }
};

struct Squeeze final : Operator {
  std::optional<Ints> axis;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axes to remove; by default, all of size 1.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    if (axis) return {squeeze(in[0], *axis)};
    Shape shape = in[0].shape();
    erase(shape, 1);
    return {reshape(in[0], shape)};
  }
};

/// An operator that reorders axes.
struct Permuting : Operator {
  virtual Ints order(int64_t rank) const = 0;

  Values lower(Call& in) const override { return {transpose(in[0], order(in[0].rank()))}; }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape known = shapes.inputs[0] ? shapes.inputs[0] : shapes.outputs[0];
    if (!known) return;
    const int64_t rank = std::ssize(*known);
    const Ints axes = order(rank);
    require(std::ssize(axes) == rank, "axes ", axes, " must name each axis of ", known, " once");
    const Shape unknown(rank, kUnknown);
    merge(shapes.outputs[0], unknown);
    Shape data = shapes.inputs[0].value_or(unknown);
    Shape output = shapes.outputs[0].value_or(unknown);
    for (int64_t i = 0; i < rank; ++i) {
      int64_t& size = data[normalize_axis(axes[i], rank)];
      if (size == kUnknown) size = output[i];
      output[i] = size;
    }
    merge(shapes.inputs[0], data);
    merge(shapes.outputs[0], output);
  }
};

struct TransposeOp final : Permuting {
  Ints axes;

  void declare(Declaration& d) override {
    d.attribute("axes", &axes, "The old axis for each new one; by default, all reversed.");
    d.input("data");
  }
  Ints order(int64_t rank) const override {
    return axes.empty() ? reversed(axis_range(0, rank)) : axes;
  }
};

struct SwapAxis final : Permuting {
  int64_t dim1 = 0;
  int64_t dim2 = 0;

  void declare(Declaration& d) override {
    d.attribute("dim1", &dim1, "One axis.");
    d.attribute("dim2", &dim2, "The other axis.");
    d.input("data");
  }
  Ints order(int64_t rank) const override {
    Ints axes = axis_range(0, rank);
    std::swap(axes[normalize_axis(dim1, rank)], axes[normalize_axis(dim2, rank)]);
    return axes;
  }
};

struct MoveBlocks final : Operator {
  explicit MoveBlocks(bool to_space) : to_space(to_space) {}
  bool to_space;
  int64_t block = 0;

  void declare(Declaration& d) override {
    d.attribute("block_size", &block, "The side of a square of pixels.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Shape& s = in[0].shape();
    require(s.size() == 4 && in[0].size() > 0, "data has shape ", s,
            ", but needs 4 axes that are not empty");
    require(block >= 1, "block_size must be positive, not ", block);
    const int64_t area = element_count({block, block});
    if (to_space) {
      require(s[1] % area == 0, "the channels of data ", s, " must be a multiple of ", area);
      const Value blocks = reshape(in[0], {s[0], block, block, s[1] / area, s[2], s[3]});
      return {reshape(transpose(blocks, {0, 3, 4, 1, 5, 2}),
                      {s[0], s[1] / area, s[2] * block, s[3] * block})};
    }
    require(s[2] % block == 0 && s[3] % block == 0, "the height and width of data ", s,
            " must be multiples of ", block);
    const Value blocks = reshape(in[0], {s[0], s[1], s[2] / block, block, s[3] / block, block});
    return {reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}),
                    {s[0], s[1] * area, s[2] / block, s[3] / block})};
  }
};

struct Measure final : Operator {
  explicit Measure(bool each_axis) : each_axis(each_axis) {}
  bool each_axis;

  void declare(Declaration& d) override {
    d.input("data");
    d.output("output", DType::kInt64);
  }
  Values lower(Call& in) const override {
    Values parts{constant(in.graph(), 0, DType::kInt64, {0})};  // all there is for rank 0
    for (const int64_t size : each_axis ? in[0].shape() : Shape{in[0].size()})
      parts.push_back(constant(in.graph(), static_cast<double>(size), DType::kInt64, {1}));
    return {concat(parts, 0)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (data) merge(shapes.outputs[0], Shape{each_axis ? std::ssize(*data) : 1});
  }
};

const Family kFamily([] {
  define<ReshapeOp>("Reshape reshape", "The same elements in another shape.");
  define<NumpyReshape>("_np_reshape", "The same elements in another shape, by NumPy's rules.");
  define<Flatten>("Flatten flatten", "Joins all axes but the first.");
  define<ReshapeLike>("reshape_like", "The elements of lhs in the shape of rhs.");
  define<ExpandDims>("expand_dims", "Inserts an axis of size 1.");
  define<Squeeze>("squeeze", "Removes axes of size 1.");
  define<TransposeOp>("transpose", "Reorders the axes.");
  define<SwapAxis>("SwapAxis swapaxes", "Exchanges two axes.");
  define("depth_to_space", "Spreads channels over squares of pixels.", MoveBlocks(true));
  define("space_to_depth", "Gathers squares of pixels into channels.", MoveBlocks(false));
  define("shape_array", "The shape, as an int64 array.", Measure(true));
  define("size_array", "The number of elements, as an int64 array.", Measure(false));
});

}  // namespace
}  // namespace mxrt::ops

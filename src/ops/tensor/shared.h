#pragma once

// What several families of operators share.

#include "ops/operator.h"

namespace mxrt::ops {

/// An input of any dtype, such as indices or lengths.
constexpr Port kAnyDType{.typing = Typing::kFree};

/// An operator whose first output has the shape of its first input.
struct ShapePreserving : Operator {
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.front(), &shapes.outputs.front()});
  }
};

/// An operator without inputs, whose attribute `shape` a Symbol may leave partly unknown.
struct Shaped : Operator {
  Ints shape;

  void declare_shape(Declaration& d) {
    d.attribute("shape", &shape, "The shape of the result.");
    d.hint("ctx");
  }
  void complete_shapes(PartialShapes& shapes) const override { merge(shapes.outputs[0], shape); }
};

inline Value flat(Value x) { return reshape(x, {x.size()}); }

/// Casts to the type that real arithmetic on x is done in: float32 or float64.
inline Value as_real(Value x) { return is_float(x.dtype()) ? widen(x) : cast(x, DType::kFloat64); }

inline Value clamp(Value x, Operand low, Operand high) { return minimum(maximum(x, low), high); }

inline Value softsign(Value x) { return x / (abs(x) + 1); }

/// The int64 position of each element of x along `axis`, shaped to broadcast against x.
inline Value positions(Value x, int64_t axis) {
  return along_axis(iota(x.graph(), x.size(axis)), axis, x.rank());
}

/// The size of an axis as a number to compute with.
inline double length_of(Value x, int64_t axis) { return static_cast<double>(x.size(axis)); }

/// 0, 1, ..., count - 1 in the dtype of `like`.
inline Value ramp(Value like, int64_t count) {
  return cast(iota(like.graph(), count), like.dtype());
}

/// As float64. With `endpoint`, the last is exactly `stop`.
inline Value evenly_spaced(Graph& graph, double start, double stop, int64_t count, bool endpoint) {
  require(count >= 0, "num must not be negative, but is ", count);
  const auto gaps = static_cast<double>(std::max<int64_t>(endpoint ? count - 1 : count, 1));
  const Value index = cast(iota(graph, count), DType::kFloat64);
  return select(equal(index, gaps), stop, index * ((stop - start) / gaps) + start);
}

/// `arg_reduce` along an axis, or else through the flattened array.
inline Value first_extreme(Reducer reducer, Value x, std::optional<int64_t> axis, bool keepdims) {
  const Value found = arg_reduce(reducer, axis ? x : flat(x), axis.value_or(0));
  if (!axis) return reshape(found, Shape(keepdims ? x.rank() : 0, 1));
  return keepdims ? found : squeeze(found, {*axis});
}

/// The slice at one position of an axis, which stays with size 1.
inline Value slice_at(Value x, int64_t axis, int64_t position) {
  return slice_axis(x, axis, position, position + 1);
}

/// The sizes of the axes in [begin, end).
inline Shape sizes(const Shape& shape, int64_t begin, int64_t end) {
  return {shape.begin() + begin, shape.begin() + end};
}

inline Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Shape without_axis(Shape shape, int64_t axis) {
  shape.erase(shape.begin() + normalize_axis(axis, std::ssize(shape)));
  return shape;
}

/// Fills in an input that may have either of two shapes. Its rank tells which, if that is known.
inline void complete_either(PartialShape& shape, const Shape& usual, const Shape& other) {
  if (is_complete(shape)) return;
  if (!shape || shape->size() == usual.size()) {
    merge(shape, usual);
  } else if (shape->size() == other.size()) {
    merge(shape, other);
  }
}

inline void expect_rank(std::string_view name, const Shape& shape, int64_t least) {
  require(std::ssize(shape) >= least, name, " has shape ", shape, ", but needs at least ", least,
          " axes");
}

inline void expect_axes(std::string_view name, const Shape& shape, int64_t count) {
  require(std::ssize(shape) == count, name, " has shape ", shape, ", but needs ", count, " axes");
}

inline void expect_positive(std::string_view name, int64_t number) {
  require(number >= 1, name, " must be positive, not ", number);
}

inline void expect_float(std::string_view name, DType dtype) {
  require(is_float(dtype), name, " must be of a floating-point type, but is ", dtype);
}

}  // namespace mxrt::ops

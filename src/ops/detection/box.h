#pragma once

// Boxes, as four numbers on the last axis.

#include "ops/detection/greedy.h"

namespace mxrt::ops {

/// In float32 or wider, and with no gradient.
inline Value fixed(Value x) { return widen(stop_gradient(x)); }

inline void declare_format(Declaration& d, std::string_view name, std::string& format) {
  d.attribute(name, &format, "A box is its middle and size, or its two corners; x comes first.",
              Need::kOptional, "center|corner");
}

inline void expect_boxes(std::string_view name, Value boxes) {
  expect_float(name, boxes.dtype());
  require(boxes.rank() >= 1 && boxes.size(-1) == 4, name, " has shape ", boxes.shape(),
          ", but needs 4 numbers for each box on its last axis");
}

/// Each member holds x and y on its last axis.
struct Boxes {
  Boxes(Value numbers, std::string_view format) {
    const Value first = slice_axis(numbers, -1, 0, 2);
    const Value second = slice_axis(numbers, -1, 2, 4);
    const bool corners = format == "corner";
    low = corners ? first : first - second * 0.5;
    high = corners ? second : first + second * 0.5;
    middle = corners ? (first + second) * 0.5 : first;
    size = corners ? second - first : second;
  }
  Value low, high, middle, size;

  Value as(std::string_view format) const {
    return format == "corner" ? concat({low, high}, -1) : concat({middle, size}, -1);
  }
  /// How to move and stretch the anchors to get these boxes.
  Value offsets_from(const Boxes& anchors) const {
    return concat({(middle - anchors.middle) / anchors.size, log(size / anchors.size)}, -1);
  }
  /// The corners of the boxes that have these offsets from them.
  Value moved(Value shift, Value stretch) const {
    const Value centre = shift * size + middle;
    const Value half = exp(stretch) * size * 0.5;
    return concat({centre - half, centre + half}, -1);
  }
};

/// The area of the intersection over that of the union; 0 if they do not meet.
inline Value overlap(const Boxes& a, const Boxes& b) {
  const auto side = [&](int64_t axis) {
    const auto of = [&](Value pair) { return slice_at(pair, -1, axis); };
    return relu(minimum(of(a.high), of(b.high)) - maximum(of(a.low), of(b.low)));
  };
  const auto area = [](Value sides) {
    return relu(slice_at(sides, -1, 0)) * relu(slice_at(sides, -1, 1));
  };
  const Value shared = side(0) * side(1);
  return squeeze(select(shared, shared / (area(a.size) + area(b.size) - shared), 0), {-1});
}

inline Value vector_of(Value like, const std::vector<double>& numbers) {
  Values parts;
  for (const double number : numbers)
    parts.push_back(constant(like.graph(), number, like.dtype(), {1}));
  return concat(parts, 0);
}

}  // namespace mxrt::ops

#pragma once

#include <cstdint>
#include <vector>

#include "base/dtype.h"
#include "base/inline_vector.h"

namespace mxrt {

using Ints = InlineVector<int64_t, 4>;
using Shape = Ints;

constexpr int64_t kMaxRank = 32;

/// The number of elements. Throws for a negative size, or a shape too large to address.
int64_t element_count(const Shape& shape);
/// The product of the sizes of the axes in [begin, end).
int64_t element_count(const Shape& shape, int64_t begin, int64_t end);
Ints row_major_strides(const Shape& shape);
/// The shape that both broadcast to, by NumPy's rule.
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// Counts a negative axis from the end, and throws if it is out of range.
int64_t normalize_axis(int64_t axis, int64_t rank);
/// begin, begin + 1, ..., end - 1.
Ints axis_range(int64_t begin, int64_t end);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

struct TensorType {
  Shape shape;
  DType dtype = DType::kFloat32;

  int64_t size() const { return element_count(shape); }
  int64_t bytes() const { return size() * size_of(dtype); }
  bool operator==(const TensorType&) const = default;
};

}  // namespace mxrt

#pragma once

#include <optional>

#include "base/shape.h"

namespace mxrt::compiler {

/// Where a tensor's elements lie in a buffer. The offset and strides count elements.
struct View {
  int buffer = -1;
  int64_t offset = 0;
  Shape shape;
  Ints strides;
  DType dtype = DType::kFloat32;

  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const { return element_count(shape); }
};

/// Axes from the slowest to the fastest in memory.
using Order = Ints;

Order row_major(int64_t rank);
Order channels_last(int64_t rank);
/// The order that the view's strides suggest.
Order order_of(const View& view);
Ints dense_strides(const Shape& shape, const Order& order);
/// Whether the view is one unbroken run of memory in that order.
bool is_dense(const View& view, const Order& order);
/// Whether the two would be the same memory, element for element, if they had the same buffer.
bool same_positions(const View& a, const View& b);
/// The number of distinct elements, which is less than the size for a broadcast.
int64_t footprint(const View& view);

/// Null if no strides describe the result, so that it takes a copy.
std::optional<View> reshaped(const View& view, const Shape& shape);
View transposed(const View& view, const Ints& order);
View broadcast(View view, const Shape& shape);
View sliced(View view, const Ints& start, const Ints& step, const Shape& shape);

}  // namespace mxrt::compiler

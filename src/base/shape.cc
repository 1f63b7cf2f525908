#include "base/shape.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace mxrt {

int64_t element_count(const Shape& shape) {
  // Low enough that byte counts, and sums of a few of them, cannot overflow.
  constexpr int64_t kMaxElements = int64_t{1} << 56;
  require(std::ssize(shape) <= kMaxRank, "an array may have at most ", kMaxRank, " axes, not ",
          shape.size());
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    require(size >= 0, "shape ", shape, " has a negative size");
    empty |= size == 0;
    const bool overflowed = __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
    require(!overflowed && count <= kMaxElements, "shape ", shape, " is too large to allocate");
  }
  return empty ? 0 : count;
}

int64_t element_count(const Shape& shape, int64_t begin, int64_t end) {
  int64_t count = 1;
  for (int64_t axis = begin; axis < end; ++axis) count *= shape[axis];
  return count;
}

Ints row_major_strides(const Shape& shape) {
  Ints strides(shape.size());
  int64_t stride = 1;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const size_t lead = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = result[lead + axis];
    if (size == 1) size = shorter[axis];
    require(
        shorter[axis] == size || shorter[axis] == 1, "shapes ", a, " and ", b,
        " cannot be broadcast together. Counting from the last axis, sizes must be equal or 1.");
  }
  return result;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for an array of rank ",
          rank);
  return axis < 0 ? axis + rank : axis;
}

Ints axis_range(int64_t begin, int64_t end) {
  Ints axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

}  // namespace mxrt

#include "compiler/schedule/view.h"

#include <algorithm>
#include <cstdlib>

namespace mxrt::compiler {
namespace {

/// The stride of an axis of size 1 means nothing.
bool same_strides(const Shape& shape, const Ints& a, const Ints& b) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

}  // namespace

Order row_major(int64_t rank) { return axis_range(0, rank); }

Order channels_last(int64_t rank) {
  Order order = row_major(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Order order_of(const View& view) {
  // Axes that do not move through memory keep their place.
  Order order = row_major(view.rank());
  Ints moving = order;
  erase_if(moving, [&](int64_t axis) { return view.shape[axis] == 1 || view.strides[axis] == 0; });
  Ints sorted = moving;
  std::stable_sort(sorted.begin(), sorted.end(), [&](int64_t a, int64_t b) {
    return std::abs(view.strides[a]) > std::abs(view.strides[b]);
  });
  for (size_t i = 0; i < moving.size(); ++i) order[moving[i]] = sorted[i];
  return order;
}

Ints dense_strides(const Shape& shape, const Order& order) {
  Ints strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= shape[*axis];
  }
  return strides;
}

bool is_dense(const View& view, const Order& order) {
  return view.size() == 0 ||
         same_strides(view.shape, view.strides, dense_strides(view.shape, order));
}

bool same_positions(const View& a, const View& b) {
  return a.offset == b.offset && size_of(a.dtype) == size_of(b.dtype) && a.shape == b.shape &&
         same_strides(a.shape, a.strides, b.strides);
}

int64_t footprint(const View& view) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] != 0) count *= view.shape[axis];
  }
  return count;
}

std::optional<View> reshaped(const View& view, const Shape& shape) {
  View result{view.buffer, view.offset, shape, row_major_strides(shape), view.dtype};
  if (view.size() == 0) return result;
  // From the fastest axis up, new axes are cut from a run of old ones that have a common stride.
  int64_t next = view.rank() - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    for (; run % shape[axis] != 0; --next) {
      if (view.shape[next] == 1) continue;
      if (run == 1) stride = view.strides[next];
      if (view.strides[next] != stride * run) return std::nullopt;
      run *= view.shape[next];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return result;
}

View transposed(const View& view, const Ints& order) {
  View result = view;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = view.shape[order[axis]];
    result.strides[axis] = view.strides[order[axis]];
  }
  return result;
}

View broadcast(View view, const Shape& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (view.shape[axis] != shape[axis]) view.strides[axis] = 0;
  }
  view.shape = shape;
  return view;
}

View sliced(View view, const Ints& start, const Ints& step, const Shape& shape) {
  view.shape = shape;
  if (view.size() == 0) return view;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.offset += start[axis] * view.strides[axis];
    if (shape[axis] > 1) view.strides[axis] *= step[axis];
  }
  return view;
}

}  // namespace mxrt::compiler

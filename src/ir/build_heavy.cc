#include "ir/graph.h"

namespace mxrt::ir {
namespace {

void check_image(const Window& window, const Shape& image) {
  check_window(window);
  const size_t axes = window.size.size();
  require(image.size() == axes + 2, "data has shape ", image, ", but kernel ", window.size,
          " needs ", axes + 2, " axes: batch, channels and one for each axis of the kernel");
}

Shape convolved_shape(const Shape& x, const Shape& weight, const Window& window, int64_t groups) {
  check_image(window, x);
  require(groups >= 1 && x[1] % groups == 0 && !weight.empty() && weight[0] % groups == 0,
          "the channels of data ", x, " and the filters of weight ", weight,
          " must both divide into ", groups, " groups");
  Shape expected{weight[0], x[1] / groups};
  expected.insert(expected.end(), window.size.begin(), window.size.end());
  require(weight == expected, "weight has shape ", weight, ", but data ", x, " needs ", expected);
  Shape shape{x[0], weight[0]};
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t extent = (window.size[axis] - 1) * window.dilation[axis] + 1;
    const int64_t room = x[axis + 2] + 2 * window.padding[axis] - extent;
    require(room >= 0, "kernel ", window.size, " with dilate ", window.dilation,
            " is larger than data ", x, " with pad ", window.padding,
            ". Use a larger input or more padding.");
    shape.push_back(room / window.stride[axis] + 1);
  }
  return shape;
}

/// Adds a node that sums products of its two operands.
Value add_product(Primitive primitive, Value a, Value b, const Shape& shape) {
  require(a.dtype() == b.dtype(), "operands have dtypes ", a.dtype(), " and ", b.dtype(),
          ". Convert one with astype.");
  if (a.size() == 0 || b.size() == 0) return constant(a.graph(), 0, a.dtype(), shape);
  return a.graph().add(std::move(primitive), {a, b}, {shape, a.dtype()});
}

}  // namespace

void check_window(const Window& window) {
  constexpr int64_t kLimit = int64_t{1} << 30;  // keeps the window arithmetic from overflowing
  const size_t axes = window.size.size();
  require(axes >= 1 && axes <= 3, "kernel ", window.size, " must have one, two or three axes");
  const auto check = [&](std::string_view name, const Ints& entries, int64_t least) {
    require(entries.size() == axes, name, " ", entries, " must have as many entries as kernel ",
            window.size);
    for (const int64_t entry : entries) {
      require(entry >= least && entry < kLimit, "each entry of ", name, " ", entries,
              " must be at least ", least, " and below ", kLimit);
    }
  };
  check("kernel", window.size, 1);
  check("stride", window.stride, 1);
  check("dilate", window.dilation, 1);
  check("pad", window.padding, 0);
}

Value matmul(Value a, Value b, bool exact) {
  require(a.rank() >= 2 && b.rank() >= 2 && a.size(-1) == b.size(-2), "shapes ", a.shape(), " and ",
          b.shape(),
          " cannot be multiplied as matrices. The first must have as many columns as "
          "the second has rows.");
  const Shape batch = broadcast_shapes({a.shape().begin(), a.shape().end() - 2},
                                       {b.shape().begin(), b.shape().end() - 2});
  const auto matrices = [&](int64_t rows, int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  return add_product(MatMul{exact}, broadcast_to(a, matrices(a.size(-2), a.size(-1))),
                     broadcast_to(b, matrices(b.size(-2), b.size(-1))),
                     matrices(a.size(-2), b.size(-1)));
}

Value convolution(Value x, Value weight, const Window& window, int64_t groups) {
  return add_product(Convolution{window, groups}, x, weight,
                     convolved_shape(x.shape(), weight.shape(), window, groups));
}

Value convolution_data_gradient(Value gradient, Value weight, const Window& window, int64_t groups,
                                const Shape& x_shape) {
  const Shape expected = convolved_shape(x_shape, weight.shape(), window, groups);
  require(gradient.shape() == expected, "data has shape ", gradient.shape(),
          ", but an output of shape ", x_shape, " with weight ", weight.shape(), " needs ",
          expected);
  return add_product(ConvolutionDataGradient{window, groups}, gradient, weight, x_shape);
}

Value convolution_weight_gradient(Value x, Value gradient, const Window& window, int64_t groups) {
  Shape shape{gradient.size(1), x.size(1) / groups};
  shape.insert(shape.end(), window.size.begin(), window.size.end());
  return add_product(ConvolutionWeightGradient{window, groups}, x, gradient, shape);
}

Value pool(Reducer reducer, Value x, const Window& window, const Shape& spatial_shape) {
  check_image(window, x.shape());
  require(reducer == Reducer::kMax || reducer == Reducer::kSum, "pooling takes a maximum or a sum");
  require(spatial_shape.size() == window.size.size(), "output size ", spatial_shape,
          " must have as many entries as kernel ", window.size);
  // Where windows overlap much, one axis at a time is less work. Ties still go to the first.
  if (window.size.size() == 2 && x.size() > 0 &&
      !(is_half(x.dtype()) && reducer == Reducer::kSum) && window.size[0] >= 4 * window.stride[0] &&
      window.size[1] >= 4 && spatial_shape[0] >= 4) {
    const auto along = [&](size_t axis) {
      Window part{{1, 1}, {1, 1}, {1, 1}, {0, 0}};
      for (Ints Window::* member :
           {&Window::size, &Window::stride, &Window::dilation, &Window::padding})
        (part.*member)[axis] = (window.*member)[axis];
      return part;
    };
    return pool(reducer, pool(reducer, x, along(1), {x.size(2), spatial_shape[1]}), along(0),
                spatial_shape);
  }
  Shape shape{x.size(0), x.size(1)};
  shape.insert(shape.end(), spatial_shape.begin(), spatial_shape.end());
  return x.graph().add(Pool{reducer, window}, {x}, {shape, x.dtype()});
}

}  // namespace mxrt::ir

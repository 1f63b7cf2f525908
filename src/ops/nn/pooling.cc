#include <algorithm>

#include "ops/nn/window.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Pooling final : Operator {
  Ints kernel, stride, pad;
  std::string pool_type = "max";
  bool global_pool = false;
  std::string convention = "valid";
  std::optional<int64_t> p_value;
  std::optional<bool> count_include_pad;
  ImageLayout layout;

  void declare(Declaration& d) override {
    d.attribute("kernel", &kernel, "The size of the window on each spatial axis.");
    d.attribute("pool_type", &pool_type, "What to take of a window.", Need::kOptional,
                "avg|lp|max|sum");
    d.attribute("global_pool", &global_pool, "Use one window that covers the whole image.");
    d.hint("cudnn_off");
    d.attribute("pooling_convention", &convention,
                "Round the number of windows up or down, or make it size / stride rounded up.",
                Need::kOptional, "full|same|valid");
    d.attribute("stride", &stride, "The step between windows; 1 by default.");
    d.attribute("pad", &pad, "The margin on both sides of each spatial axis; 0 by default.");
    d.attribute("p_value", &p_value, "The exponent of lp: 1, 2 or 3.");
    d.attribute("count_include_pad", &count_include_pad,
                "Whether avg counts the margin; by default it does.");
    layout.declare(d);
    d.input("data");
  }
  void validate() const override {
    require(pool_type != "lp" || (p_value >= 1 && p_value <= 3),
            "lp needs a p_value of 1, 2 or 3, not ", p_value);
  }

  /// `image` has its channels first.
  Window window(const Shape& image) const {
    const Ints size = global_pool ? sizes(image, 2, std::ssize(image)) : kernel;
    const Ints ones(size.size(), 1);
    if (global_pool) return {size, ones, ones, Ints(size.size(), 0)};
    // 1.9.1's pooling never reads strides that the kernel has no axis for.
    const Ints steps = sizes(stride, 0, std::min(std::ssize(stride), std::ssize(size)));
    Window result{size, or_default(steps, size, 1), ones, or_default(pad, size, 0)};
    check_window(result);
    require(image.size() == size.size() + 2, "data has shape ", layout.to_user(image),
            ", but kernel ", kernel, " needs ", size.size() + 2,
            " axes: batch, channels and one for each axis of the kernel");
    require(convention != "same" || result.padding == Ints(size.size(), 0),
            "pooling_convention=same takes no pad, but got ", pad);
    return result;
  }

  int64_t output_size(const Window& w, size_t axis, int64_t input) const {
    if (global_pool) return 1;
    if (input == kUnknown) return kUnknown;
    if (convention == "same") return ceil_div(input, w.stride[axis]);
    const int64_t room = input + 2 * w.padding[axis] - w.size[axis];
    require(room >= 0, "kernel ", kernel, " is larger than a spatial axis of size ", input,
            " with pad ", w.padding, ". Use a larger input or more padding.");
    return (convention == "full" ? ceil_div(room, w.stride[axis]) : room / w.stride[axis]) + 1;
  }
  Shape output_shape(Shape image) const {
    const Window w = window(image);
    for (size_t axis = 0; axis < w.size.size(); ++axis)
      image[axis + 2] = output_size(w, axis, image[axis + 2]);
    return image;
  }

  Value pooled(Reducer reducer, Value x) const {
    // A maximum stays a pool, which unlike a reduction sends the gradient to one of equal elements.
    if (global_pool && reducer == Reducer::kSum) return sum(x, axis_range(2, x.rank()));
    return pool(reducer, x, window(x.shape()), sizes(output_shape(x.shape()), 2, x.rank()));
  }

  /// 1 over the number of elements in each window. What overhangs the margin never counts.
  Value reciprocal_counts(Value x, Value total) const {
    const Window w = window(x.shape());
    double whole = 1;
    Value product = constant(x.graph(), 1, DType::kInt64);
    for (int64_t axis = 2; axis < x.rank(); ++axis) {
      const auto size = static_cast<double>(w.size[axis - 2]);
      const auto step = static_cast<double>(w.stride[axis - 2]);
      const auto margin = static_cast<double>(w.padding[axis - 2]);
      const double low = count_include_pad.value_or(true) ? -margin : 0;
      const double high = static_cast<double>(x.size(axis)) - low;
      const double last = static_cast<double>(total.size(axis) - 1) * step - margin;
      if (-margin >= low && last + size <= high) {
        whole *= size;
        continue;
      }
      const Value start = positions(total, axis) * step - margin;
      product = product * maximum(minimum(start + size, high) - maximum(start, low), 1);
    }
    if (product.rank() == 0) return constant(x.graph(), 1 / whole, x.dtype());
    return 1 / cast(product * whole, x.dtype());
  }

  Value summarized(Value x) const {
    if (pool_type == "lp" && p_value == 2) return sqrt(pooled(Reducer::kSum, square(x)));
    if (pool_type == "lp" && p_value == 3) return cbrt(pooled(Reducer::kSum, square(x) * x));
    const Value total = pooled(Reducer::kSum, x);
    return pool_type == "avg" ? total * reciprocal_counts(x, total) : total;
  }
  Values lower(Call& in) const override {
    const Value x = layout.to_primitive(in[0]);
    const Value y = pool_type == "max" ? pooled(Reducer::kMax, x) : summarized(as_real(x));
    return {layout.to_user(cast(y, x.dtype()))};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    if (const PartialShape& data = shapes.inputs[0])
      merge(shapes.outputs[0], layout.to_user(output_shape(layout.to_primitive(*data))));
  }
};

const Family kFamily([] {
  define<Pooling>("Pooling Pooling_v1", "Summarizes each window of each channel.");
});

}  // namespace
}  // namespace mxrt::ops

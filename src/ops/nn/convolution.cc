#include "ops/nn/window.h"

namespace mxrt::ops {
namespace {

/// The attributes and the handling of weight and bias that both directions share.
struct Convolving : Operator {
  Ints kernel, stride, dilate, pad;
  int64_t num_filter = 0;
  int64_t num_group = 1;
  bool no_bias = false;
  ImageLayout layout;

  void declare_window(Declaration& d) {
    d.attribute("kernel", &kernel, "The size of the window on each spatial axis.", kRequired);
    d.attribute("stride", &stride, "The step between windows; 1 by default.");
    d.attribute("dilate", &dilate, "The step between the elements of a window; 1 by default.");
    d.attribute("pad", &pad, "The zeros added on both sides of each spatial axis; 0 by default.");
  }

  void declare_filters(Declaration& d) {
    d.attribute("num_filter", &num_filter, "The number of output channels.", kRequired);
    d.attribute("num_group", &num_group, "Splits the channels into groups that do not mix.");
    d.hint("workspace");
    d.attribute("no_bias", &no_bias, "Leave out the bias.");
    d.hint("cudnn_tune");
    d.hint("cudnn_off");
    layout.declare(d);
    d.input("data");
    d.input("weight");
    d.input("bias", {.present = !no_bias});
  }

  void validate() const override {
    require(num_group >= 1 && num_filter >= 1 && num_filter % num_group == 0,
            "num_filter=", num_filter, " must be a positive multiple of num_group=", num_group);
  }

  Window window() const {
    Window result{kernel, or_default(stride, kernel, 1), or_default(dilate, kernel, 1),
                  or_default(pad, kernel, 0)};
    check_window(result);
    return result;
  }

  /// Its first two axes, given the channels of the data.
  virtual Shape weight_channels(int64_t channels) const = 0;
  /// The output's size on one spatial axis.
  virtual int64_t output_size(const Window& window, size_t axis, int64_t input) const = 0;

  Shape weight_shape(const Shape& data) const {
    require(data.size() == kernel.size() + 2, "data has shape ", data, ", but kernel ", kernel,
            " needs ", kernel.size() + 2,
            " axes: batch, channels and one for each axis of the kernel");
    const int64_t channels = layout.to_primitive(data)[1];
    require(channels == kUnknown || channels % num_group == 0, "data ", data, " has ", channels,
            " channels, which num_group=", num_group, " does not divide");
    Shape shape = weight_channels(channels);
    shape.insert(shape.end(), kernel.begin(), kernel.end());
    return layout.to_user(shape);
  }

  Shape output_shape(const Shape& data) const {
    Shape shape = layout.to_primitive(data);
    shape[1] = num_filter;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      if (shape[axis + 2] != kUnknown)
        shape[axis + 2] = output_size(window(), axis, shape[axis + 2]);
    }
    return shape;
  }

  Value checked_weight(const Call& in) const {
    expect_shape("weight", in[1], weight_shape(in[0].shape()), "data ", in[0].shape(),
                 " with kernel ", kernel, ", num_filter=", num_filter,
                 " and num_group=", num_group);
    return layout.to_primitive(in[1]);
  }

  Values with_bias(const Call& in, Value y) const {
    if (no_bias) return {layout.to_user(y)};
    expect_shape("bias", in[2], {num_filter}, "num_filter=", num_filter);
    return {layout.to_user(y + along_axis(in[2], 1, y.rank()))};
  }

  void complete_shapes(PartialShapes& shapes) const override {
    if (!no_bias) merge(shapes.inputs[2], Shape{num_filter});
    if (!shapes.inputs[0]) return;
    Shape& data = *shapes.inputs[0];
    merge(shapes.inputs[1], weight_shape(data));
    merge(shapes.outputs[0], layout.to_user(output_shape(data)));
    data[0] = shapes.outputs[0].value_or(data)[0];
  }
};

int64_t extent(const Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilation[axis] + 1;
}

struct ConvolutionOp final : Convolving {
  void declare(Declaration& d) override {
    declare_window(d);
    declare_filters(d);
  }
  Shape weight_channels(int64_t channels) const override {
    return {num_filter, channels == kUnknown ? kUnknown : channels / num_group};
  }
  int64_t output_size(const Window& w, size_t axis, int64_t input) const override {
    const int64_t room = input + 2 * w.padding[axis] - extent(w, axis);
    return room < 0 ? kUnknown : room / w.stride[axis] + 1;  // lowering explains what is wrong
  }
  void complete_shapes(PartialShapes& shapes) const override {
    Convolving::complete_shapes(shapes);
    if (!shapes.inputs[0] || !shapes.outputs[0]) return;
    // Without a stride, the output's size decides the input's.
    const Window w = window();
    const Shape output = layout.to_primitive(*shapes.outputs[0]);
    Shape data(output.size(), kUnknown);
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      if (w.stride[axis] == 1 && output[axis + 2] != kUnknown)
        data[axis + 2] = output[axis + 2] + extent(w, axis) - 1 - 2 * w.padding[axis];
    }
    merge(shapes.inputs[0], layout.to_user(data));
  }
  Values lower(Call& in) const override {
    const Value weight = checked_weight(in);
    return with_bias(in, convolution(layout.to_primitive(in[0]), weight, window(), num_group));
  }
};

struct Deconvolution final : Convolving {
  Ints adj, target_shape;

  Deconvolution() { no_bias = true; }

  void declare(Declaration& d) override {
    declare_window(d);
    d.attribute("adj", &adj,
                "Added to the output's size on each spatial axis; less than the stride.");
    d.attribute("target_shape", &target_shape,
                "The output's spatial shape. Overrides pad and adj.");
    declare_filters(d);
  }
  void validate() const override {
    Convolving::validate();
    require(adj.empty() || adj.size() == kernel.size(), "adj ", adj,
            " must have as many entries as kernel ", kernel);
    require(!has_target() || target_shape.size() == kernel.size(), "target_shape ", target_shape,
            " must have as many entries as kernel ", kernel);
  }
  bool has_target() const { return target_shape != Ints(target_shape.size(), 0); }
  static int64_t unpadded(const Window& w, size_t axis, int64_t input) {
    return (input - 1) * w.stride[axis] + extent(w, axis);
  }

  Shape weight_channels(int64_t channels) const override {
    return {channels, num_filter / num_group};
  }
  int64_t output_size(const Window& w, size_t axis, int64_t input) const override {
    if (has_target()) return target_shape[axis];
    const int64_t extra = adj.empty() ? 0 : adj[axis];
    require(extra >= 0 && extra < w.stride[axis], "each entry of adj ", adj,
            " must be below stride ", w.stride);
    const int64_t size = unpadded(w, axis, input) - 2 * w.padding[axis] + extra;
    require(size > 0, "pad ", w.padding, " leaves nothing of the output");
    return size;
  }
  Values lower(Call& in) const override {
    const Value weight = checked_weight(in);
    const Value x = layout.to_primitive(in[0]);
    Window w = window();
    for (size_t axis = 0; has_target() && axis < kernel.size(); ++axis) {
      const int64_t excess = unpadded(w, axis, x.shape()[axis + 2]) - target_shape[axis];
      require(excess >= 0, "target_shape ", target_shape, " is larger than data ", in[0].shape(),
              " can fill");
      w.padding[axis] = (excess + 1) / 2;
    }
    return with_bias(
        in, convolution_data_gradient(x, weight, w, num_group, output_shape(in[0].shape())));
  }
};

const Family kFamily([] {
  define<ConvolutionOp>("Convolution Convolution_v1",
                        "Slides filters over one, two or three spatial axes, and adds the bias.");
  define<Deconvolution>("Deconvolution", "The transpose of Convolution, which enlarges an image.");
});

}  // namespace
}  // namespace mxrt::ops

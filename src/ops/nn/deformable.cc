// Convolutions whose windows an input bends.

#include "ops/nn/image.h"
#include "ops/nn/window.h"

namespace mxrt::ops {
namespace {

struct DeformableConvolution final : Operator {
  explicit DeformableConvolution(bool modulated) : modulated(modulated) {}
  bool modulated;
  Ints kernel, stride, dilate, margin;
  int64_t num_filter = 0;
  int64_t num_group = 1;
  int64_t num_deformable_group = 1;
  bool no_bias = false;
  std::string layout = "None";

  void declare(Declaration& d) override {
    d.attribute("kernel", &kernel, "The height and width of the window.", kRequired);
    d.attribute("stride", &stride, "The step between windows; 1 by default.");
    d.attribute("dilate", &dilate, "The step between the elements of a window; 1 by default.");
    d.attribute("pad", &margin, "The zeros on both sides of each spatial axis; 0 by default.");
    d.attribute("num_filter", &num_filter, "The number of output channels.", kRequired);
    d.attribute("num_group", &num_group, "Splits the channels into groups that do not mix.");
    d.attribute("num_deformable_group", &num_deformable_group,
                "Splits the channels into groups that each have their own offsets.");
    d.hint("workspace");
    d.attribute("no_bias", &no_bias, "Leave out the bias.");
    if (modulated) d.hint("im2col_step");
    d.attribute("layout", &layout, "The order of the axes.", Need::kOptional, "None|NCHW");
    d.input("data");
    d.input("offset");
    if (modulated) d.input("mask");
    d.input("weight");
    d.input("bias", {.present = !no_bias});
  }
  void validate() const override {
    expect_plane("kernel", kernel);
    check_window(window());
    expect_positive("num_deformable_group", num_deformable_group);
    require(num_group >= 1 && num_filter >= 1 && num_filter % num_group == 0,
            "num_filter=", num_filter, " must be a positive multiple of num_group=", num_group);
  }
  Window window() const {
    return {kernel, or_default(stride, kernel, 1), or_default(dilate, kernel, 1),
            or_default(margin, kernel, 0)};
  }

  /// The names and shapes of the inputs after the data.
  std::vector<std::pair<std::string_view, Shape>> operands(const Shape& data) const {
    expect_axes("data", data, 4);
    require(
        data[1] == kUnknown || (data[1] % num_group == 0 && data[1] % num_deformable_group == 0),
        "num_group=", num_group, " and num_deformable_group=", num_deformable_group,
        " must divide the channels of data ", data);
    const Window w = window();
    Ints plane;
    for (const int64_t i : {0, 1}) {
      const int64_t room = data[i + 2] + 2 * w.padding[i] - (kernel[i] - 1) * w.dilation[i] - 1;
      require(data[i + 2] == kUnknown || room >= 0, "kernel ", kernel, " with dilate ", w.dilation,
              " is larger than data ", data, " with pad ", w.padding);
      plane.push_back(data[i + 2] == kUnknown ? kUnknown : room / w.stride[i] + 1);
    }
    const int64_t taps = num_deformable_group * element_count(kernel);
    std::vector<std::pair<std::string_view, Shape>> all{
        {"offset", joined({data[0], 2 * taps}, plane)}};
    if (modulated) all.emplace_back("mask", joined({data[0], taps}, plane));
    all.emplace_back(
        "weight",
        joined({num_filter, data[1] == kUnknown ? kUnknown : data[1] / num_group}, kernel));
    if (!no_bias) all.emplace_back("bias", Shape{num_filter});
    return all;
  }

  /// From channels that count (group, row, column, components), to axes
  /// (batch, height, width, row, column, group, components).
  Value by_tap(Value x, int64_t components) const {
    const Shape shape{x.size(0), x.size(2), x.size(3), num_deformable_group,
                      kernel[0], kernel[1], components};
    return transpose(reshape(channels_last(widen(x)), shape), {0, 1, 2, 4, 5, 3, 6});
  }
  /// The row (0) or column (1) that each tap reads.
  Value places(Value offsets, int64_t i) const {
    const Value shift = squeeze(slice_at(offsets, 6, i), {6});
    const Window w = window();
    const Value regular = positions(shift, 1 + i) * static_cast<double>(w.stride[i]) +
                          positions(shift, 3 + i) * static_cast<double>(w.dilation[i]) -
                          static_cast<double>(w.padding[i]);
    return cast(regular, shift.dtype()) + shift;
  }
  /// Without modulation the last pixel reaches one step further, and nothing fades out.
  static Value with_hard_edges(Value place, double size) {
    const Value inside = greater_equal(place, 0) * less(place, size);
    return select(inside, select(less(place, size - 1), place, size - 1), -2);
  }
  /// (batch, height, width, row, column, group, channels of the group)
  Value patches(const Call& in) const {
    const Shape& data = in[0].shape();
    const int64_t channels = data[1] / num_deformable_group;
    const Value images = channels_last(
        reshape(widen(in[0]), {data[0] * num_deformable_group, channels, data[2], data[3]}));
    const Value offsets = by_tap(in[1], 2);
    const Value y = places(offsets, 0);
    const Value x = places(offsets, 1);
    const Value image = positions(y, 0) * length_of(y, 5) + positions(y, 5);
    if (modulated) return interpolate(images, image, y, x) * by_tap(in[2], 1);
    return interpolate(images, image, with_hard_edges(y, length_of(images, 1)),
                       with_hard_edges(x, length_of(images, 2)));
  }
  Values lower(Call& in) const override {
    expect_images("data", in[0]);
    size_t port = 0;
    for (const auto& [name, shape] : operands(in[0].shape()))
      expect_shape(name, in[++port], shape, "data ", in[0].shape(), " with kernel ", kernel);
    const Value weight = widen(in[modulated ? 3 : 2]);
    const Value seen = patches(in);
    const int64_t places = element_count(seen.shape(), 0, 3);
    const int64_t depth = weight.size() / num_filter;
    const Value grouped = reshape(seen, {places, element_count(kernel), num_group, weight.size(1)});
    const Value rows = reshape(transpose(grouped, {2, 0, 1, 3}), {num_group, places, depth});
    const Value filters =
        reshape(channels_last(weight), {num_group, num_filter / num_group, depth});
    Value y = reshape(swap_axes(matmul(rows, swap_axes(filters, 1, 2)), 0, 1),
                      joined(sizes(seen.shape(), 0, 3), {num_filter}));
    if (!no_bias) y = y + widen(in.inputs().back());
    return {cast(channels_first(y), in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    size_t port = 0;
    if (const PartialShape& data = shapes.inputs[0]) {
      for (const auto& operand : operands(*data)) merge(shapes.inputs[++port], operand.second);
    }
  }
};

const Family kFamily([] {
  define("_contrib_DeformableConvolution",
         "A convolution whose taps are each moved down and right by a pair of channels of offset.",
         DeformableConvolution(false));
  define("_contrib_ModulatedDeformableConvolution",
         "A deformable convolution whose taps are also each scaled by a channel of mask.",
         DeformableConvolution(true));
});

}  // namespace
}  // namespace mxrt::ops

// Operators that change the height and width of images.

#include "ops/nn/image.h"

namespace mxrt::ops {
namespace {

/// Completes an output that has the batch and channels of the first input.
void complete_resized(PartialShapes& shapes, int64_t height, int64_t width) {
  if (const PartialShape& data = shapes.inputs[0]) {
    expect_axes("data", *data, 4);
    merge(shapes.outputs[0], Shape{(*data)[0], (*data)[1], height, width});
  }
}

struct UpSampling final : Operator {
  int64_t scale = 1;
  int64_t num_filter = 0;
  std::string sample_type;
  std::string multi_input_mode = "concat";
  int64_t count = 1;

  bool learned() const { return sample_type == "bilinear"; }
  int64_t side() const { return 2 * scale - scale % 2; }

  void declare(Declaration& d) override {
    d.attribute("scale", &scale, "How many times higher and wider the result is.", kRequired);
    d.attribute("num_filter", &num_filter, "For bilinear: the number of channels.");
    d.attribute("sample_type", &sample_type,
                "Deconvolve each channel with a weight, or repeat the pixels.", kRequired,
                "bilinear|nearest");
    d.attribute("multi_input_mode", &multi_input_mode,
                "For nearest: how several inputs, brought to one size, are combined.",
                Need::kOptional, "concat|sum");
    d.input_count("num_args", &count);
    d.hint("workspace");
    if (learned()) {
      d.input("data");
      d.input("weight");
    } else {
      d.inputs("arg", count);
    }
  }
  void validate() const override {
    require(scale >= 1 && scale < 1 << 20, "scale must be from 1 to 2^20 - 1, not ", scale);
  }

  static Value repeated(Value x, int64_t height, int64_t width) {
    expect_axes("an input", x.shape(), 4);
    const Shape& s = x.shape();
    require(s[2] > 0 && s[3] > 0 && height % s[2] == 0 && width % s[3] == 0, "an input of shape ",
            s, " cannot be repeated to a height of ", height, " and a width of ", width);
    const Value pixels = reshape(x, {s[0], s[1], s[2], 1, s[3], 1});
    return reshape(broadcast_to(pixels, {s[0], s[1], s[2], height / s[2], s[3], width / s[3]}),
                   {s[0], s[1], height, width});
  }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_axes("data", data, 4);
    const Shape shape{data[0], data[1], data[2] * scale, data[3] * scale};
    if (learned()) {
      require(num_filter == 0 || num_filter == data[1], "num_filter=", num_filter,
              " must be the number of channels of data ", data);
      expect_shape("weight", in[1], {data[1], 1, side(), side()}, "data ", data,
                   " with scale=", scale);
      const Window window{Ints(2, side()), Ints(2, scale), Ints(2, 1), Ints(2, scale / 2)};
      return {convolution_data_gradient(in[0], in[1], window, data[1], shape)};
    }
    Values parts;
    for (const Value x : in.inputs()) parts.push_back(repeated(x, shape[2], shape[3]));
    if (multi_input_mode == "concat") return {concat(parts, 1)};
    for (size_t i = 1; i < parts.size(); ++i) {
      expect_shape("an enlarged input", parts[i], shape, "adding it to the first");
      parts[0] = parts[0] + parts[i];
    }
    return {parts[0]};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (!data) return;
    expect_axes("data", *data, 4);
    if (learned()) merge(shapes.inputs[1], Shape{(*data)[1], 1, side(), side()});
    const auto enlarged = [&](int64_t size) { return size == kUnknown ? kUnknown : size * scale; };
    if (learned() || count == 1)
      complete_resized(shapes, enlarged((*data)[2]), enlarged((*data)[3]));
  }
};

struct BilinearResize final : Operator {
  int64_t height = 1;
  int64_t width = 1;
  std::optional<double> scale_height, scale_width;
  std::string mode = "size";
  bool align_corners = true;

  void declare(Declaration& d) override {
    d.attribute("height", &height, "The height of the result, unless scale_height is given.");
    d.attribute("width", &width, "The width of the result, unless scale_width is given.");
    d.attribute("scale_height", &scale_height, "Multiplies the height.");
    d.attribute("scale_width", &scale_width, "Multiplies the width.");
    d.attribute("mode", &mode,
                "Where the size comes from: the input like, the scales applied so that an odd size "
                "keeps its ends, the attributes, or the nearest even or odd size.",
                Need::kOptional,
                "like|odd_scale|size|to_even_down|to_even_up|to_odd_down|to_odd_up");
    d.attribute("align_corners", &align_corners,
                "Match the centres of the corner pixels, rather than the edges of the images.");
    d.input("data");
    d.input("like", {.typing = Typing::kFree, .present = mode == "like"});
  }
  void validate() const override {
    require(mode != "odd_scale" || (scale_height && scale_width),
            "mode=odd_scale needs scale_height and scale_width");
    for (const double scale : {scale_height.value_or(1), scale_width.value_or(1)})
      require(scale > 0 && scale < 1e6, "scale_height and scale_width must be from 0 to 1e6");
  }

  int64_t new_size(int64_t size, int64_t stated, std::optional<double> scale) const {
    // 1.9.1 multiplies in float32, which decides where the product is truncated.
    const auto scaled = [&](int64_t n) {
      return static_cast<int64_t>(static_cast<float>(n) * static_cast<float>(scale.value_or(1)));
    };
    if (mode == "size" && !scale) return stated;
    if (size == kUnknown) return kUnknown;
    if (mode == "size") return scaled(size);
    if (mode == "odd_scale") return size % 2 == 0 ? scaled(size) : scaled(size - 1) + 1;
    if (size % 2 == (mode.starts_with("to_odd") ? 1 : 0)) return size;
    return mode.ends_with("up") ? size + 1 : size - 1;
  }
  Value resized(Value x, int64_t axis, int64_t size) const {
    if (size == x.size(axis)) return x;
    const double old = length_of(x, axis);
    const auto count = static_cast<double>(size);
    const Value step = cast(iota(x.graph(), size), DType::kFloat64);
    const Value source = align_corners || size == 1
                             ? step * (size == 1 ? 0 : (old - 1) / (count - 1))
                             : maximum((step + 0.5) * (old / count) - 0.5, 0);
    const Value below = floor(source);
    const Value share = along_axis(cast(source - below, x.dtype()), axis, x.rank());
    return take(x, below, axis) * (1 - share) + take(x, minimum(below + 1, old - 1), axis) * share;
  }
  Values lower(Call& in) const override {
    expect_images("data", in[0]);
    if (mode == "like") expect_axes("like", in[1].shape(), 4);
    const Ints plane = mode == "like" ? sizes(in[1].shape(), 2, 4)
                                      : Ints{new_size(in[0].size(2), height, scale_height),
                                             new_size(in[0].size(3), width, scale_width)};
    expect_plane("the size of the result", plane);
    const Value y = resized(resized(channels_last(widen(in[0])), 2, plane[1]), 1, plane[0]);
    return {cast(channels_first(y), in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (mode == "like" || !data) return;
    expect_axes("data", *data, 4);
    complete_resized(shapes, new_size((*data)[2], height, scale_height),
                     new_size((*data)[3], width, scale_width));
  }
};

struct AdaptivePooling final : Operator {
  Ints output_size;

  Ints plane() const {
    return output_size.size() < 2 ? Ints(2, output_size.empty() ? 1 : output_size[0]) : output_size;
  }
  void declare(Declaration& d) override {
    d.attribute("output_size", &output_size,
                "The height and width, or one for both; 1 by default.");
    d.input("data");
  }
  void validate() const override { expect_plane("output_size", plane()); }

  /// Part i of n covers the axis from floor(i * size / n) up to ceil((i + 1) * size / n).
  static Value averaged(Value x, int64_t axis, int64_t parts) {
    const int64_t size = x.size(axis);
    if (size % parts == 0) {
      Shape shape = x.shape();
      shape[axis] = size / parts;
      shape.insert(shape.begin() + axis, parts);
      return squeeze(mean(reshape(x, shape), {axis + 1}), {axis + 1});
    }
    const auto n = static_cast<double>(parts);
    const Value scaled = expand_dims(iota(x.graph(), parts), 1) * length_of(x, axis);
    const Value begin = scaled / n;
    const Value end = (scaled + (length_of(x, axis) + n - 1)) / n;
    const Value index = begin + iota(x.graph(), ceil_div(size, parts) + 1);
    const auto aligned = [&](Value table) {
      return reshape(cast(table, x.dtype()), joined(table.shape(), Shape(x.rank() - axis - 1, 1)));
    };
    const Value seen = select(aligned(less(index, end)), take(x, minimum(index, end - 1), axis), 0);
    return squeeze(sum(seen, {axis + 1}) / aligned(end - begin), {axis + 1});
  }
  Values lower(Call& in) const override {
    expect_images("data", in[0]);
    const Value x = widen(in[0]);
    const Value y = plane() == Ints{1, 1} ? mean(x, {2, 3})
                                          : averaged(averaged(x, 2, plane()[0]), 3, plane()[1]);
    return {cast(y, in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    complete_resized(shapes, plane()[0], plane()[1]);
  }
};

struct Crop final : Operator {
  int64_t count = 1;
  Ints offset{0, 0};
  Ints h_w{0, 0};
  bool center_crop = false;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.attribute("offset", &offset, "The row and column of the corner.");
    d.attribute("h_w", &h_w, "The height and width, unless a second input gives them.");
    d.attribute("center_crop", &center_crop, "Take the middle, instead of using offset.");
    d.inputs("arg", count);
  }
  void validate() const override {
    require(count <= 2, "expected 1 or 2 inputs, but got ", count);
    require(center_crop || offset.size() == 2, "offset must hold a row and a column, but is ",
            offset);
  }
  Values lower(Call& in) const override {
    for (const Value input : in.inputs()) expect_axes("an input", input.shape(), 4);
    const Ints plane = count == 2 ? sizes(in[1].shape(), 2, 4) : h_w;
    expect_plane("h_w", plane);
    Value x = in[0];
    for (const int64_t i : {0, 1}) {
      const int64_t room = x.size(i + 2) - plane[i];
      const int64_t begin = center_crop ? room / 2 : offset[i];
      require(begin >= 0 && begin <= room, "a region of size ", plane, " at offset ", offset,
              " does not fit in data ", in[0].shape());
      x = slice_axis(x, i + 2, begin, begin + plane[i]);
    }
    return {x};
  }
};

const Family kFamily([] {
  define<UpSampling>("UpSampling", "Enlarges images by a whole factor.");
  define<BilinearResize>("_contrib_BilinearResize2D", "Resizes images by linear interpolation.");
  define<AdaptivePooling>("_contrib_AdaptiveAvgPooling2D",
                          "Averages over a grid of a given size laid on each image.");
  define<Crop>("Crop", "A region of each image, as large as h_w or as a second input.");
});

}  // namespace
}  // namespace mxrt::ops

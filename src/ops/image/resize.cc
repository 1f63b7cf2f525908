// Resizing by OpenCV's conventions. src/io/image/resample.cc does the same for decoded images.

#include <numbers>

#include "ops/image/shared.h"

namespace mxrt::ops {
namespace {

enum Method : uint8_t { kNearest, kLinear, kCubic, kArea, kLanczos };

/// Which source positions make up each output along an axis. Both have shape (taps, outputs).
struct Taps {
  Value sources;
  Value weights;
};

Value numbers(Graph& graph, const Shape& shape) {
  return reshape(cast(iota(graph, element_count(shape)), DType::kFloat64), shape);
}

Taps averaging_taps(Graph& graph, int64_t from, int64_t to) {
  const Value start = numbers(graph, {1, to}) * from;
  const Value sources = floor(start / to) + numbers(graph, {ceil_div(from, to) + 1, 1});
  const Value overlap = minimum((sources + 1) * to, start + from) - maximum(sources * to, start);
  return {sources, relu(overlap) / from};
}

Value kernel(int64_t method, Value distance) {
  if (method == kCubic) {
    return select(less(distance, 1), (distance * 1.25 - 2.25) * square(distance) + 1,
                  ((3.75 - distance * 0.75) * distance - 6) * distance + 3);
  }
  if (method != kLanczos) return 1 - distance;
  const Value angle = maximum(distance, 1e-9) * std::numbers::pi;
  const Value weights = sin(angle) * sin(angle / 4) / square(angle);
  return weights / sum(weights, {0});
}

Taps interpolating_taps(Graph& graph, int64_t method, int64_t from, int64_t to) {
  const double zoom = static_cast<double>(to) / from;
  const Value output = numbers(graph, {1, to});
  Value middle = floor(output * (1 / zoom));
  if (method == kNearest) return {middle, full_like(middle, 1)};
  Value fraction = relu(output + 1 - (middle + 1) * zoom);
  if (method != kArea) {
    fraction = cast(cast((output + 0.5) * (1 / zoom) - 0.5, DType::kFloat32), DType::kFloat64);
    middle = floor(fraction);
  }
  const int64_t reach = method == kLanczos ? 4 : method == kCubic ? 2 : 1;
  const Value steps = numbers(graph, {2 * reach, 1}) - (reach - 1);
  return {middle + steps, kernel(method, abs(steps - (fraction - floor(fraction))))};
}

Value resize(Value image, int64_t width, int64_t height, int64_t method) {
  require(method >= kNearest && method <= kLanczos, "interp must be from 0 to 4, not ", method);
  require(image.size() > 0, "an image of shape ", image.shape(), " has no pixels to resize");
  const bool averaging = method == kArea && width <= image.size(-2) && height <= image.size(-3);
  // OpenCV gives bytes weights of 11 bits, and with two taps it drops bits on the way.
  const bool fixed_point = image.dtype() == DType::kUint8 && !averaging;
  const bool drops_bits = fixed_point && (method == kLinear || method == kArea);
  Graph& graph = image.graph();
  const auto taps_for = [&](int64_t from, int64_t to) {
    const auto [sources, weights] =
        averaging ? averaging_taps(graph, from, to) : interpolating_taps(graph, method, from, to);
    return Taps{cast(clamp(sources, 0.0, from - 1), DType::kInt64),
                fixed_point ? round(weights * 2048) / 2048 : weights};
  };
  // The channels join the columns, so that no loop is as short as a pixel.
  const int64_t channels = image.size(-1);
  const Shape batch = sizes(image.shape(), 0, image.rank() - 3);
  const Taps across = taps_for(image.size(-2), width);
  const Shape table{across.sources.size(0), width * channels};
  const Value sources = expand_dims(across.sources * channels, 2) + iota(graph, channels);
  const Value lines = reshape(image, joined(batch, {image.size(-3), image.size(-2) * channels}));
  Value x = real_pixels(take(lines, reshape(sources, table), -1));
  x = x * reshape(broadcast_to(expand_dims(cast(across.weights, x.dtype()), 2), sources.shape()),
                  table);
  x = squeeze(sum(x, {-2}), {-2});

  const Taps down = taps_for(image.size(-3), height);
  x = take(x, down.sources, -2);
  if (drops_bits) x = cast(floor(x * 128), DType::kFloat64);
  x = x * expand_dims(cast(drops_bits ? down.weights / 32 : down.weights, x.dtype()), 2);
  x = drops_bits ? sum(cast(floor(x), DType::kFloat32), {-3}) / 4 : sum(x, {-3});
  x = to_pixels(is_float(image.dtype()) ? x : floor(x + 0.5), image.dtype());
  return reshape(x, joined(batch, {height, width, channels}));
}

constexpr std::string_view kMethodDoc = "0 nearest, 1 linear, 2 cubic, 3 area, 4 Lanczos.";

struct Resize final : Operator {
  Ints size;
  bool keep_ratio = false;
  int64_t method = kLinear;

  void declare(Declaration& d) override {
    d.attribute("size", &size, "(width, height), or one number for both.");
    d.attribute("keep_ratio", &keep_ratio, "Makes one number the size of the shorter side.");
    d.attribute("interp", &method, kMethodDoc);
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    expect_image(x);
    require((size.size() == 1 || size.size() == 2) && size.front() > 0 && size.back() > 0,
            "size must be one or two positive numbers, not ", size);
    if (!keep_ratio || size.size() == 2) return {resize(x, size.front(), size.back(), method)};
    const int64_t shorter = std::max<int64_t>(std::min(x.size(-3), x.size(-2)), 1);
    const auto scaled = [&](int64_t axis) {
      return element_count({x.size(axis), size[0]}) / shorter;
    };
    return {resize(x, scaled(-2), scaled(-3), method)};
  }
};

struct ResizeOne final : Operator {
  int64_t width = 0;
  int64_t height = 0;
  int64_t method = kLinear;

  void declare(Declaration& d) override {
    d.attribute("w", &width, "The new width.", kRequired);
    d.attribute("h", &height, "The new height.", kRequired);
    d.attribute("interp", &method, kMethodDoc);
    d.input("src");
  }
  Values lower(Call& in) const override {
    require(in[0].rank() == 3, "src has shape ", in[0].shape(),
            ", but needs (height, width, channels)");
    require(width > 0 && height > 0, "w and h must be positive, not ", width, " and ", height);
    return {resize(in[0], width, height, method)};
  }
};

const Family kFamily([] {
  define<Resize>("_image_resize", "Resizes an image with its channels last, or a batch of them.");
  define<ResizeOne>("_cvimresize", "Resizes an image with its channels last.");
});

}  // namespace
}  // namespace mxrt::ops

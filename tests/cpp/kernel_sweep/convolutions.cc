#include "trial.h"

namespace mxrt::sweep {
namespace {

enum class Direction : uint8_t { kForward, kData, kWeight };

struct Problem {
  ir::Window window;
  int64_t groups = 1;
  Shape x, weight, y;

  /// Returns whether the window fits.
  bool add_axis(int64_t extent, int64_t size, int64_t stride, int64_t dilation, int64_t padding) {
    const int64_t slack = extent + 2 * padding - (size - 1) * dilation - 1;
    window.size.push_back(size);
    window.stride.push_back(stride);
    window.dilation.push_back(dilation);
    window.padding.push_back(padding);
    x.push_back(extent);
    weight.push_back(size);
    y.push_back(slack / stride + 1);
    return slack >= 0;
  }
  void set_channels(int64_t batch, int64_t channels, int64_t filters) {
    x = {batch, channels * groups};
    y = {batch, filters * groups};
    weight = {filters * groups, channels};
  }
  int64_t work() const { return element_count(y) * element_count(weight) / weight[0]; }
};

int64_t draw_channels(Trial& t) {
  return t.pick({t.between(1, 4), t.between(1, 20), t.between(1, 140), 16 * t.between(1, 5),
                 8 * t.between(1, 9), t.one_in(4) ? t.between(200, 1100) : 3});
}

/// A small problem in which one axis may be anything, to meet the coincidences of the borders.
std::optional<Problem> draw_borders(Trial& t) {
  Problem p;
  const bool depthwise = t.one_in(5);
  p.groups = depthwise ? t.pick({3, 8, 16, 21}) : t.pick({1, 1, 1, 2});
  const Ints channels = depthwise ? Ints{1} : Ints{1, 3, 8, 16, 16, 16, 19, 64};
  p.set_channels(t.between(1, 3), t.pick(channels), t.pick(channels));
  const int64_t axes = t.between(1, 3);
  const int64_t odd = t.between(0, axes - 1);
  // As in networks for segmentation, the window may be about as wide as the image.
  const bool atrous = t.one_in(4);
  for (int64_t axis = 0; axis < axes; ++axis) {
    if (axis != odd) {
      const int64_t size = t.pick({1, 3});
      p.add_axis(t.between(1, 4), size, t.pick({1, 1, 2}), 1, size / 2);
      continue;
    }
    const int64_t size = atrous ? t.pick({2, 3, 3, 5}) : t.between(1, 8);
    const int64_t dilation = atrous ? t.between(2, 36) : t.pick({1, 1, 1, 2, 3});
    const int64_t reach = (size - 1) * dilation + 1;
    const int64_t padding = atrous && t.one_in(2) ? reach / 2 : t.between(0, reach + 1);
    const int64_t extent = t.between(1, atrous ? 70 : t.pick({9, 9, 16, 40}));
    const int64_t stride = t.between(1, atrous ? 2 : t.pick({4, 4, 7}));
    if (!p.add_axis(extent, size, stride, dilation, padding)) return std::nullopt;
  }
  return p;
}

/// Half of them are like the layers of real networks, for which there are special kernels.
std::optional<Problem> draw_problem(Trial& t, bool large) {
  enum Style : uint8_t { kWide3x3, kDepthwise, kPointwise, kUsual, kAny };
  const int64_t style = std::min<int64_t>(t.between(0, 7), kAny);
  const int64_t axes = style == kWide3x3 ? 2 : t.pick({1, 2, 2, 2, 3});
  Problem p;
  int64_t channels = draw_channels(t);
  int64_t filters = draw_channels(t);
  if (style == kWide3x3) {
    channels = t.pick({32, 32, 40, 48, 80});
    filters = t.pick({32, 32, 48, 64, 96});
  } else if (style == kDepthwise) {
    p.groups = t.one_in(3) ? round_up(channels, 8) : channels;
    channels = 1;
    filters = t.pick({1, 1, 1, 1, 2});
    if (t.one_in(3)) {
      channels = filters = t.pick({2, 4, 8});
      p.groups = t.between(2, 20);
    }
  } else if (t.one_in(4)) {
    p.groups = t.pick({2, 3, 4, 8, 32});
  }
  p.set_channels(t.pick({1, 1, 2, 3, 4, t.between(5, 40)}), channels, filters);
  const int64_t usual_size = style == kPointwise ? 1
                             : style == kUsual   ? t.pick({2, 3, 4, 5, 7})
                                                 : 3;
  const int64_t usual_stride = style == kWide3x3 ? 1 : t.pick({1, 1, 2, 2, 3});
  const bool covers = t.one_in(16);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const bool any = style == kAny || (style != kWide3x3 && t.one_in(8));
    const int64_t size = any ? t.pick({1, 1, 2, 3, 3, 5, t.between(1, 16)}) : usual_size;
    const int64_t stride = any ? t.pick({1, 1, 1, 2, 2, 3, t.between(1, 8)}) : usual_stride;
    const int64_t dilation = any ? t.pick({1, 1, 1, 2, 3, t.between(1, 12)}) : 1;
    const int64_t reach = (size - 1) * dilation + 1;
    const int64_t padding =
        t.pick({0, reach / 2, reach / 2, any || t.one_in(4) ? t.between(0, reach + 1) : 0});
    const int64_t extent = style == kWide3x3
                               ? t.between(3, 26)
                               : t.pick({t.between(1, 6), t.between(1, 16), t.between(7, 33),
                                         t.between(1, axis == axes - 1 ? 300 : 60)});
    if (!p.add_axis(covers ? reach : extent, size, stride, dilation, padding)) return std::nullopt;
  }
  const int64_t largest =
      std::max({element_count(p.x), element_count(p.y), element_count(p.weight)});
  if (p.work() > t.most_work() / (large ? 1 : 30) || largest > (large ? 2'000'000 : 100'000))
    return std::nullopt;
  return p;
}

/// The pixel that a tap of an output pixel's window sees, or -1 for padding.
int64_t pixel_seen(const Problem& p, int64_t output, int64_t tap) {
  int64_t pixel = 0;
  int64_t step = 1;
  for (int64_t axis = std::ssize(p.window.size) - 1; axis >= 0; --axis) {
    const int64_t at = output % p.y[axis + 2] * p.window.stride[axis] - p.window.padding[axis] +
                       tap % p.window.size[axis] * p.window.dilation[axis];
    if (at < 0 || at >= p.x[axis + 2]) return -1;
    pixel += at * step;
    step *= p.x[axis + 2];
    output /= p.y[axis + 2];
    tap /= p.window.size[axis];
  }
  return pixel + output * step;
}

/// `a` and `b` are the operands, in the primitive's order. To save time, only every `sample`th
/// channel of the result is defined. Padding may be multiplied or skipped, which differs if the
/// other factor is not finite.
void define(const Problem& p, Direction direction, const Numbers& a, const Numbers& b,
            int64_t sample, Expected& result) {
  const int64_t taps = element_count(p.window.size);
  const int64_t filters = p.y[1];
  const int64_t channels = p.weight[1];
  const bool of_data = direction == Direction::kData;
  const auto is_sampled = [&](int64_t at) {
    if (of_data) return (channels - 1 - at % channels) % sample == 0;
    return (filters - 1 -
            (direction == Direction::kForward ? at % filters : at / taps / channels)) %
               sample ==
           0;
  };
  for (int64_t at = 0; at < std::ssize(result.values); ++at) {
    if (!is_sampled(at)) result.excuse(at);
  }
  for (int64_t output = 0; output < element_count(p.y) / filters; ++output) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t pixel = pixel_seen(p, output, tap);
      for (int64_t f = filters - 1; f >= 0; f -= of_data ? 1 : sample) {
        const int64_t y = output * filters + f;
        const int64_t first = pixel * p.x[1] + f / (filters / p.groups) * channels;
        for (int64_t c = channels - 1; c >= 0; c -= of_data ? sample : 1) {
          const int64_t w = (f * channels + c) * taps + tap;
          if (of_data) {
            if (pixel >= 0) result.add(first + c, a[y] * b[w]);
            continue;
          }
          const auto [factor, at] =
              direction == Direction::kForward ? std::pair{b[w], y} : std::pair{b[y], w};
          if (pixel >= 0) result.add(at, a[first + c] * factor);
          if (pixel < 0 && !std::isfinite(factor)) result.excuse(at);
        }
      }
    }
  }
}

/// As a mask does, it sets most pixels to zero.
void make_holes(Trial& t, Numbers& image, int64_t channels) {
  for (auto pixel = image.begin(); pixel != image.end(); pixel += channels) {
    if (!t.one_in(8)) std::fill_n(pixel, channels, 0);
  }
}

void check(Trial& t, const Problem& p) {
  const int64_t rank = std::ssize(p.x);
  const compiler::View x = dense_view(p.x, compiler::channels_last(rank));
  const compiler::View y = dense_view(p.y, compiler::channels_last(rank));
  const compiler::View weight = dense_view(p.weight, compiler::row_major(rank));

  const auto direction = static_cast<Direction>(t.pick({0, 0, 1, 2}));
  PostOps post_ops;
  compiler::Step step;
  std::string name = "convolution";
  if (direction == Direction::kForward) {
    post_ops = {t.one_in(2), t.one_in(3), t.one_in(2)};
    if (post_ops.relu && t.one_in(3)) post_ops.ceiling = 6;
    step = {ir::Convolution{p.window, p.groups}, {x, weight}, {y}, -1, t.one_in(2)};
    name += join_text(post_ops.bias ? " +bias" : "", post_ops.residual ? " +residual" : "",
                      post_ops.relu ? " +relu" : "", post_ops.ceiling > 0 ? "6" : "",
                      step.packed_weight ? " packed" : "");
  } else if (direction == Direction::kData) {
    step = {ir::ConvolutionDataGradient{p.window, p.groups}, {y, weight}, {x}};
    name = "data gradient";
  } else {
    step = {ir::ConvolutionWeightGradient{p.window, p.groups}, {x, y}, {weight}};
    name = "weight gradient";
  }
  t.announce(join_text(name, " x=", p.x, " weight=", p.weight, " stride=", p.window.stride,
                       " dilation=", p.window.dilation, " padding=", p.window.padding));

  std::vector inputs{t.draw(step.inputs[0].size()), t.draw(step.inputs[1].size())};
  if (t.one_in(8)) make_holes(t, inputs[0], step.inputs[0].shape[1]);
  t.spoil(inputs[0], true);
  t.spoil(inputs[1], direction == Direction::kWeight);
  Expected expected(step.outputs[0].size());
  define(p, direction, inputs[0], inputs[1], (p.work() / 2'000'000) | 1, expected);
  add_post_ops(t, post_ops, step, inputs, expected);
  Trial::compare(t.run(step, inputs), expected, 2e-5);
}

}  // namespace

void try_convolution(Trial& t) {
  std::optional<Problem> drawn;
  const bool large = t.one_in(8);
  while (!drawn || (large && drawn->work() < t.most_work() / 30)) drawn = draw_problem(t, large);
  check(t, *drawn);
}

void try_borders(Trial& t) {
  std::optional<Problem> drawn;
  while (!drawn) drawn = draw_borders(t);
  check(t, *drawn);
}

}  // namespace mxrt::sweep

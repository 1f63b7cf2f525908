#include "io/image/color.h"

#include <algorithm>
#include <cmath>

namespace mxrt::io {
namespace {

uint8_t to_byte(float value) {
  return static_cast<uint8_t>(std::clamp(value + 0.5F, 0.0F, 255.0F));
}

template <class Visitor>
void for_each_pixel(const Image& image, const Visitor& visit) {
  const int64_t channels = image.channels();
  for (int64_t y = 0; y < image.size().height; ++y) {
    uint8_t* const end = image.row(y) + image.size().width * channels;
    for (uint8_t* pixel = image.row(y); pixel < end; pixel += channels) visit(pixel);
  }
}

/// 1.9.1's iterators give red the weight of blue, and blue that of red.
int grey(const uint8_t* pixel) {
  return (7471 * pixel[0] + 38470 * pixel[1] + 19595 * pixel[2] + 32768) >> 16;
}

}  // namespace

void scale_colors(const Image& image, float factor, const std::array<float, 3>& offsets) {
  std::array<std::array<uint8_t, 256>, 3> table{};
  for (int c = 0; c < 3; ++c) {
    for (int value = 0; value < 256; ++value)
      table[c][value] = to_byte(value * factor + offsets[c]);
  }
  const bool color = image.channels() >= 3;
  for_each_pixel(image, [&](uint8_t* pixel) {
    pixel[0] = table[0][pixel[0]];
    if (!color) return;
    pixel[1] = table[1][pixel[1]];
    pixel[2] = table[2][pixel[2]];
  });
}

void scale_contrast(const Image& image, float factor) {
  int64_t total = 0;
  const bool color = image.channels() >= 3;
  for_each_pixel(image, [&](const uint8_t* pixel) { total += color ? grey(pixel) : *pixel; });
  const float offset = (1 - factor) * total / (image.size().width * image.size().height);
  scale_colors(image, factor, {offset, offset, offset});
}

void scale_saturation(const Image& image, float factor) {
  constexpr int kOne = 1 << 12;
  const int scale = static_cast<int>(std::lround(std::clamp(factor, -255.0F, 255.0F) * kOne));
  for_each_pixel(image, [scale](uint8_t* pixel) {
    const int offset = (kOne - scale) * grey(pixel) + kOne / 2;
    for (int c = 0; c < 3; ++c) pixel[c] = std::clamp((pixel[c] * scale + offset) >> 12, 0, 255);
  });
}

void shift_hls(const Image& image, float hue, float lightness, float saturation) {
  // The most that the channels of a pixel of some lightness can differ by.
  const auto widest = [](float light) { return 255 - std::abs(2 * light - 255); };
  const int64_t width = image.size().width;
  // Planes, so that the arithmetic becomes vector code.
  std::vector<float> planes(3 * width);
  float* const __restrict red = planes.data();
  float* const __restrict green = red + width;
  float* const __restrict blue = green + width;
  for (int64_t y = 0; y < image.size().height; ++y) {
    uint8_t* const row = image.row(y);
    for (int64_t x = 0; x < width; ++x) {
      for (int c = 0; c < 3; ++c) planes[c * width + x] = row[x * image.channels() + c];
    }
    for (int64_t x = 0; x < width; ++x) {
      const float r = red[x];
      const float g = green[x];
      const float b = blue[x];
      const float most = std::max(r, std::max(g, b));
      const float range = most - std::min(r, std::min(g, b));
      const float per_range = 1 / std::max(range, 1.0F);
      const float by_red = (g - b) * per_range + (g < b ? 6.0F : 0.0F);
      const float by_green = (b - r) * per_range + 2;
      const float by_blue = (r - g) * per_range + 4;
      const float sector = most == r ? by_red : most == g ? by_green : by_blue;
      const float old_light = most - range / 2;
      const auto limited = [](float value, float top) {
        return std::min(std::max(value, 0.0F), top);
      };
      const float turn = limited(sector + hue / 30, 6);
      const float light = limited(old_light + lightness, 255);
      const float chroma =
          widest(light) * limited(range / std::max(widest(old_light), 1.0F) + saturation / 255, 1);
      const auto channel = [&](float share) {
        return light + chroma * (limited(share, 1) - 0.5F) + 0.5F;
      };
      red[x] = channel(std::abs(turn - 3) - 1);
      green[x] = channel(2 - std::abs(turn - 2));
      blue[x] = channel(2 - std::abs(turn - 4));
    }
    for (int64_t x = 0; x < width; ++x) {
      for (int c = 0; c < 3; ++c)
        row[x * image.channels() + c] = static_cast<uint8_t>(planes[c * width + x]);
    }
  }
}

}  // namespace mxrt::io

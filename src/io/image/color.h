#pragma once

// Changes of colour, made in place. The last two need three channels or more, in RGB order.

#include <array>

#include "io/image/image.h"

namespace mxrt::io {

/// Multiplies by `factor` and adds the channel's offset. An alpha channel stays.
void scale_colors(const Image& image, float factor, const std::array<float, 3>& offsets = {});
/// Scales each pixel's distance from the mean grey of the image.
void scale_contrast(const Image& image, float factor);
/// Scales each pixel's distance from its own grey.
void scale_saturation(const Image& image, float factor);
/// Hue is in steps of two degrees and the others in 255ths. None wraps around.
void shift_hls(const Image& image, float hue, float lightness, float saturation);

}  // namespace mxrt::io

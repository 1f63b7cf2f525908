#pragma once

// Resizing and warping, with OpenCV's conventions and its rounding of 8-bit pixels.

#include <array>

#include "io/image/image.h"

namespace mxrt::io {

/// The numbers are MXNet's.
enum class Interpolation : uint8_t { kNearest, kLinear, kCubic, kArea, kLanczos };

Picture resized(Picture picture, Size size, Interpolation method);

/// Resizes uint8_t or float with any number of channels. The source's rows are `stride` apart.
template <class Element>
void resize(const Element* source, int64_t stride, Size from, Element* target, Size to,
            int64_t channels, Interpolation method);

/// Takes (x, y) to (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]).
using Affine = std::array<double, 6>;

Picture warped(Picture picture, const Affine& map, Size size, Interpolation method, uint8_t fill);

}  // namespace mxrt::io

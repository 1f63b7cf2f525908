#pragma once

// Images as arrays of shape (height, width, channels) in host memory.

#include "io/image/image.h"
#include "runtime/array/ndarray.h"

namespace mxrt::io {

/// Gives one channel or three, the latter in the order RGB or BGR.
NDArray decode_image(std::string_view encoded, bool color, bool rgb);
NDArray read_image(const std::string& path, bool color, bool rgb);

/// Does for a region of uint8 or float32 what _cvimresize does, but needs no plan for each size.
NDArray resize_image(const NDArray& image, Region region, Size to, int64_t interpolation);

}  // namespace mxrt::io

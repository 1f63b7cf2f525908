#pragma once

#include <string_view>

#include "io/image/image.h"

namespace mxrt::io {

/// Whether this build has libjpeg-turbo and libpng.
bool can_decode_images();

/// An image as grey, RGB or RGBA, for 1, 3 or 4 channels. The bytes must outlive the picture,
/// which can be rendered once.
Picture decode(std::string_view encoded, int64_t channels);

}  // namespace mxrt::io

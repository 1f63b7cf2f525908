#pragma once

#include <string_view>

#include "io/image/image.h"

namespace mxrt::io {

/// The orientation, from 1 to 8, that a JPEG's EXIF data gives. It is 1 for any other bytes.
int exif_orientation(std::string_view encoded);

/// Turns and mirrors a picture that is stored in that orientation.
Picture upright(Picture stored, int orientation);

}  // namespace mxrt::io

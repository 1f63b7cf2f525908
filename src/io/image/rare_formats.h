#pragma once

#include <optional>
#include <string_view>

#include "io/image/image.h"

namespace mxrt::io {

/// Like `decode`, for a BMP, TIFF or WebP image. Returns nothing for bytes of any other kind.
std::optional<Picture> decode_rare_format(std::string_view encoded, int64_t channels);

}  // namespace mxrt::io

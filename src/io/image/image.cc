#include "io/image/image.h"

#include <algorithm>

#include "base/error.h"

namespace mxrt::io {

void check_image_size(Size size) {
  constexpr int64_t kMostPixels = int64_t{1} << 30;
  require(size.width > 0 && size.height > 0 && size.width <= kMostPixels / size.height,
          "an image must have from 1 to 2^30 pixels, but this is ", size.width, " wide and ",
          size.height, " high");
}

Image::Image(Size size, int64_t channels, uint8_t fill)
    : size_(size), channels_(channels), stride_(size.width * channels) {
  check_image_size(size);
  pixels_ = std::make_shared<std::vector<uint8_t>>(stride_ * size.height, fill);
}

Image Image::part(Region region) const {
  Image result = *this;
  result.size_ = region.size;
  result.offset_ += region.y * stride_ + region.x * channels_;
  return result;
}

Picture cropped(Picture picture, Region region) {
  return {region.size, picture.channels, [render = std::move(picture.render), region](Region part) {
            return render({region.x + part.x, region.y + part.y, part.size});
          }};
}

Picture placed(Picture picture, int64_t x, int64_t y, Size canvas, uint8_t fill) {
  const int64_t channels = picture.channels;
  return {canvas, channels, [=, picture = std::move(picture)](Region part) {
            Image result(part.size, channels, fill);
            const int64_t left = std::max(part.x, x);
            const int64_t top = std::max(part.y, y);
            const Size shared{std::min(part.x + part.size.width, x + picture.size.width) - left,
                              std::min(part.y + part.size.height, y + picture.size.height) - top};
            if (shared.width <= 0 || shared.height <= 0) return result;
            const Image from = picture.render({left - x, top - y, shared});
            const Image to = result.part({left - part.x, top - part.y, shared});
            for (int64_t row = 0; row < shared.height; ++row)
              std::copy_n(from.row(row), shared.width * channels, to.row(row));
            return result;
          }};
}

}  // namespace mxrt::io

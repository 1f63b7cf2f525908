#include "io/image/arrays.h"

#include <algorithm>

#include "base/error.h"
#include "io/image/decode.h"
#include "io/image/orientation.h"
#include "io/image/resample.h"
#include "io/input_file.h"

namespace mxrt::io {

NDArray decode_image(std::string_view encoded, bool color, bool rgb) {
  // As in 1.9.1, a JFIF file stays as stored: users' box labels count on that. Cameras write none.
  const bool is_jfif = encoded.starts_with("\xFF\xD8\xFF\xE0") && encoded.size() >= 10 &&
                       encoded.substr(6, 4) == "JFIF";
  const Image image =
      upright(decode(encoded, color ? 3 : 1), is_jfif ? 1 : exif_orientation(encoded)).render_all();
  const auto [width, height] = image.size();
  NDArray result({{height, width, image.channels()}, DType::kUint8}, Context());
  result.write([&](std::byte* bytes) {
    auto* pixels = reinterpret_cast<uint8_t*>(bytes);
    const int64_t length = image.size().width * image.channels();
    for (int64_t y = 0; y < image.size().height; ++y)
      std::copy_n(image.row(y), length, pixels + y * length);
    if (!color || rgb) return;
    for (int64_t i = 0; i < result.bytes(); i += 3) std::swap(pixels[i], pixels[i + 2]);
  });
  return result;
}

NDArray read_image(const std::string& path, bool color, bool rgb) {
  const InputFile file(path);
  return blaming([&] { return decode_image(file.read(0, file.size()), color, rgb); },
                 "cannot read '", path, "'");
}

NDArray resize_image(const NDArray& image, Region region, Size to, int64_t interpolation) {
  const Shape& shape = image.shape();
  require(shape.size() == 3 && shape[2] > 0, "src has shape ", shape,
          ", but needs (height, width, channels)");
  require(image.dtype() == DType::kUint8 || image.dtype() == DType::kFloat32,
          "src must be uint8 or float32, not ", image.dtype());
  require(interpolation >= 0 && interpolation <= static_cast<int64_t>(Interpolation::kLanczos),
          "interp must be from 0 to 4, not ", interpolation);
  const Size from = region.size;
  require(region.x >= 0 && region.y >= 0 && from.width <= shape[1] - region.x &&
              from.height <= shape[0] - region.y,
          "the region is not inside src ", shape);
  blaming([&] { check_image_size(from); }, "src");
  blaming([&] { check_image_size(to); }, "w and h");
  NDArray result({{to.height, to.width, shape[2]}, image.dtype()}, image.context());
  image.read([&](const std::byte* source) {
    result.write([&](std::byte* target) {
      const auto as = [&]<class Element>(Element) {
        const int64_t stride = shape[1] * shape[2];
        resize(reinterpret_cast<const Element*>(source) + region.y * stride + region.x * shape[2],
               stride, from, reinterpret_cast<Element*>(target), to, shape[2],
               static_cast<Interpolation>(interpolation));
      };
      image.dtype() == DType::kUint8 ? as(uint8_t{}) : as(float{});
    });
  });
  return result;
}

}  // namespace mxrt::io

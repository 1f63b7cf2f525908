#include "io/image/orientation.h"

#include <algorithm>
#include <utility>

namespace mxrt::io {
namespace {

/// An unsigned number of some bytes, or 0 if they are not all there.
size_t number_at(std::string_view data, size_t offset, size_t bytes, bool big_endian) {
  if (offset + bytes > data.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < bytes; ++i)
    number = number << 8 | static_cast<uint8_t>(data[offset + (big_endian ? i : bytes - 1 - i)]);
  return number;
}

/// EXIF data is a TIFF header, which points to a count and that many entries of 12 bytes.
int orientation_in(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  const bool big_endian = exif.starts_with("MM");
  const size_t directory = number_at(exif, 4, 4, big_endian);
  const size_t count = number_at(exif, directory, 2, big_endian);
  for (size_t entry = directory + 2; entry < directory + 2 + 12 * count; entry += 12) {
    if (number_at(exif, entry, 2, big_endian) != kOrientationTag) continue;
    const size_t value = number_at(exif, entry + 8, 2, big_endian);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace

int exif_orientation(std::string_view encoded) {
  constexpr size_t kApp1 = 0xFFE1;
  constexpr size_t kStartOfScan = 0xFFDA;
  constexpr std::string_view kSignature("Exif\0\0", 6);
  if (!encoded.starts_with("\xFF\xD8")) return 1;
  for (size_t at = 2; at + 4 <= encoded.size();) {
    const size_t marker = number_at(encoded, at, 2, true);
    const size_t length = number_at(encoded, at + 2, 2, true);
    if (marker >> 8 != 0xFF || marker == kStartOfScan || length < 2) break;
    const std::string_view segment = encoded.substr(at + 4, length - 2);
    if (marker == kApp1 && segment.starts_with(kSignature))
      return orientation_in(segment.substr(kSignature.size()));
    at += 2 + length;
  }
  return 1;
}

Picture upright(Picture stored, int orientation) {
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  // Whether the stored columns, and the stored rows, are read from the last.
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const Size whole = stored.size;
  const int64_t channels = stored.channels;
  const auto render = [=, stored = std::move(stored)](Region region) {
    Region source = region;
    if (transposed) source = {region.y, region.x, {region.size.height, region.size.width}};
    const auto [width, height] = source.size;
    if (from_right) source.x = whole.width - source.x - width;
    if (from_bottom) source.y = whole.height - source.y - height;
    const Image pixels = stored.render(source);
    Image result(region.size, channels);
    for (int64_t y = 0; y < height; ++y) {
      const uint8_t* row = pixels.row(from_bottom ? height - 1 - y : y);
      for (int64_t x = 0; x < width; ++x) {
        std::copy_n(row + (from_right ? width - 1 - x : x) * channels, channels,
                    transposed ? result.row(x) + y * channels : result.row(y) + x * channels);
      }
    }
    return result;
  };
  return {transposed ? Size{whole.height, whole.width} : whole, channels, render};
}

}  // namespace mxrt::io

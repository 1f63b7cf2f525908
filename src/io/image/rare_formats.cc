// Few programs meet these formats, so libtiff and libwebp are opened only when one does.

#include "io/image/rare_formats.h"

#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "base/error.h"

#if __has_include(<stb/stb_image.h>)
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#include <stb/stb_image.h>
#endif
#if __has_include(<tiffio.h>)
#include <tiffio.h>
#endif
#if __has_include(<webp/decode.h>)
#include <webp/decode.h>
#endif

namespace mxrt::io {
namespace {

constexpr int kRgba = 4;

[[noreturn, maybe_unused]] void refuse_unbuilt(std::string_view format, std::string_view package) {
  fail("it is a ", format, " image, which this build cannot decode. Convert it to PNG, or install ",
       package, " (as Debian and Ubuntu call it) and build mxrt again.");
}

[[maybe_unused]] void* open_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  fail("its format needs ", *names.begin(), ". Install that, or convert the image to PNG.");
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): it needs both the name and the type
#define FUNCTION(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

Image read_bmp([[maybe_unused]] std::string_view encoded) {
#ifdef STBI_VERSION
  require(encoded.size() <= INT_MAX, "the BMP is larger than 2 GiB");
  const auto* bytes = reinterpret_cast<const stbi_uc*>(encoded.data());
  const auto length = static_cast<int>(encoded.size());
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  require(stbi_info_from_memory(bytes, length, &width, &height, &stored_channels) != 0,
          "the BMP is damaged, or compressed. Convert it to PNG.");
  const Size size{width, std::abs(int64_t{height})};
  check_image_size(size);
  // The decoder takes missing bytes for zeros, so they are counted here.
  constexpr size_t kStartField = 10;
  constexpr size_t kHeaderSizeField = 14;
  constexpr size_t kShortestFile = 30;
  require(encoded.size() >= kShortestFile, "the BMP is cut short");
  uint32_t start = 0;
  std::copy_n(bytes + kStartField, sizeof(start), reinterpret_cast<stbi_uc*>(&start));
  const int64_t bits = bytes[bytes[kHeaderSizeField] == 12 ? 24 : 28];
  const int64_t row_bytes = (size.width * bits + 31) / 32 * 4;
  require(start + row_bytes * size.height <= length + int64_t{3}, "the BMP is cut short");
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(bytes, length, &width, &height, &stored_channels, kRgba),
      stbi_image_free);
  require(pixels != nullptr, "the BMP is damaged: ", stbi_failure_reason());
  Image image(size, kRgba);
  std::copy_n(pixels.get(), image.stride() * size.height, image.row(0));
  return image;
#else
  refuse_unbuilt("BMP", "libstb-dev");
#endif
}

#ifdef TIFFLIB_VERSION
/// The bytes as libtiff reads a file.
struct TiffSource {
  std::string_view bytes;
  uint64_t position = 0;
  /// libtiff goes on without what it could not read, even without a palette.
  bool ran_out = false;

  static TiffSource& of(thandle_t handle) { return *static_cast<TiffSource*>(handle); }
  static tmsize_t read(thandle_t handle, void* target, tmsize_t count) {
    TiffSource& source = of(handle);
    source.ran_out |= source.position + count > source.bytes.size();
    if (source.position >= source.bytes.size()) return 0;
    const size_t copied = source.bytes.copy(static_cast<char*>(target), count, source.position);
    source.position += copied;
    return static_cast<tmsize_t>(copied);
  }
  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffSource& source = of(handle);
    if (whence == SEEK_CUR) offset += source.position;
    if (whence == SEEK_END) offset += source.bytes.size();
    return source.position = offset;
  }
  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }
  static tmsize_t write(thandle_t /*handle*/, void* /*data*/, tmsize_t /*count*/) { return 0; }
  static int close(thandle_t /*handle*/) { return 0; }
};
#endif

Image read_tiff([[maybe_unused]] std::string_view encoded) {
#ifdef TIFFLIB_VERSION
  static void* const kLibrary = open_library({"libtiff.so.6", "libtiff.so.5"});
  TiffSource source{encoded};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(
      FUNCTION(kLibrary, TIFFClientOpen)("image", "rm", &source, TiffSource::read,
                                         TiffSource::write, TiffSource::seek, TiffSource::close,
                                         TiffSource::size, nullptr, nullptr),
      FUNCTION(kLibrary, TIFFClose));
  require(tiff != nullptr && !source.ran_out, "the TIFF is damaged or cut short");
  uint32_t width = 0;
  uint32_t height = 0;
  FUNCTION(kLibrary, TIFFGetField)(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  FUNCTION(kLibrary, TIFFGetField)(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  Image image({width, height}, kRgba);
  require(FUNCTION(kLibrary, TIFFReadRGBAImageOriented)(tiff.get(), width, height,
                                                        reinterpret_cast<uint32_t*>(image.row(0)),
                                                        ORIENTATION_TOPLEFT, 1) != 0,
          "the TIFF is damaged, or its samples are not integers of up to 16 bits");
  return image;
#else
  refuse_unbuilt("TIFF", "libtiff-dev");
#endif
}

Image read_webp([[maybe_unused]] std::string_view encoded) {
#ifdef WEBP_DECODER_ABI_VERSION
  static void* const kLibrary = open_library({"libwebp.so.7"});
  const auto* bytes = reinterpret_cast<const uint8_t*>(encoded.data());
  int width = 0;
  int height = 0;
  require(FUNCTION(kLibrary, WebPGetInfo)(bytes, encoded.size(), &width, &height) != 0,
          "the WebP is damaged or cut short");
  Image image({width, height}, kRgba);
  require(FUNCTION(kLibrary, WebPDecodeRGBAInto)(bytes, encoded.size(), image.row(0),
                                                 image.stride() * height,
                                                 static_cast<int>(image.stride())) != nullptr,
          "the WebP is damaged, cut short or animated");
  return image;
#else
  refuse_unbuilt("WebP", "libwebp-dev");
#endif
}

Image with_channels(const Image& rgba, int64_t channels) {
  if (channels == kRgba) return rgba;
  Image result(rgba.size(), channels);
  for (int64_t y = 0; y < rgba.size().height; ++y) {
    for (int64_t x = 0; x < rgba.size().width; ++x) {
      const uint8_t* color = rgba.row(y) + kRgba * x;
      uint8_t* pixel = result.row(y) + channels * x;
      if (channels == 1) {
        *pixel = (299 * color[0] + 587 * color[1] + 114 * color[2] + 500) / 1000;
      } else {
        std::copy_n(color, channels, pixel);
      }
    }
  }
  return result;
}

std::optional<Image> read_rgba(std::string_view encoded) {
  using std::string_view_literals::operator""sv;
  if (encoded.starts_with("BM")) return read_bmp(encoded);
  if (encoded.starts_with("II*\0"sv) || encoded.starts_with("MM\0*"sv)) return read_tiff(encoded);
  if (encoded.starts_with("RIFF") && encoded.size() > 8 && encoded.substr(8).starts_with("WEBP"))
    return read_webp(encoded);
  return std::nullopt;
}

}  // namespace

std::optional<Picture> decode_rare_format(std::string_view encoded, int64_t channels) {
  const std::optional<Image> image = read_rgba(encoded);
  if (!image) return std::nullopt;
  return Picture{image->size(), channels, [rgba = *image, channels](Region region) {
                   return with_channels(rgba.part(region), channels);
                 }};
}

}  // namespace mxrt::io

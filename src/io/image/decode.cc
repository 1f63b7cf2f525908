// Both libraries report an error by a call that must not return. Ours throws, and the destructors
// here release what they hold.

#include "io/image/decode.h"

#include "base/error.h"

#ifdef MXRT_IMAGE_CODECS

#include <algorithm>
#include <cstdio>
#include <cstring>
// jpeglib.h needs FILE and size_t.
#include <jpeglib.h>
#include <png.h>

#include <array>

#include "io/image/rare_formats.h"
#include "io/mistakes.h"

namespace mxrt::io {
namespace {

class Jpeg {
 public:
  Jpeg() {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr state) {
      std::array<char, JMSG_LENGTH_MAX> message{};
      state->err->format_message(state, message.data());
      fail("the JPEG is damaged: ", message.data());
    };
    jpeg_create_decompress(&state_);
  }
  ~Jpeg() { jpeg_destroy_decompress(&state_); }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;

  Size start(std::string_view encoded) {
    jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(encoded.data()), encoded.size());
    jpeg_read_header(&state_, TRUE);
    return {state_.image_width, state_.image_height};
  }

  Image render(Region region, int64_t channels) {
    require(channels != 4, "4 channels were asked for, but a JPEG has no alpha channel");
    const bool inks = state_.num_components == 4;
    state_.out_color_space = inks ? JCS_CMYK : channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_start_decompress(&state_);
    // Colour is interpolated from neighbours, so the outermost decoded columns would be inexact.
    constexpr int64_t kMargin = 8;
    auto left = static_cast<JDIMENSION>(std::max<int64_t>(region.x - kMargin, 0));
    auto width = static_cast<JDIMENSION>(
        std::min<int64_t>(region.x + region.size.width + kMargin, state_.output_width) - left);
    jpeg_crop_scanline(&state_, &left, &width);
    if (region.y > 0) jpeg_skip_scanlines(&state_, region.y);
    const Image rows({width, region.size.height}, state_.output_components);
    for (int64_t y = 0; y < region.size.height; ++y) {
      JSAMPROW row = rows.row(y);
      jpeg_read_scanlines(&state_, &row, 1);
    }
    const Image wanted = rows.part({region.x - left, 0, region.size});
    return inks ? from_inks(wanted, channels) : wanted;
  }

 private:
  /// Adobe's CMYK files, which are the ones that occur, store each ink inverted.
  static Image from_inks(const Image& inks, int64_t channels) {
    Image result(inks.size(), channels);
    for (int64_t y = 0; y < inks.size().height; ++y) {
      for (int64_t x = 0; x < inks.size().width; ++x) {
        const uint8_t* ink = inks.row(y) + 4 * x;
        const auto light = [&](int c) { return ink[3] - ((255 - ink[c]) * ink[3] >> 8); };
        uint8_t* pixel = result.row(y) + channels * x;
        if (channels == 1) {
          *pixel = (299 * light(0) + 587 * light(1) + 114 * light(2) + 500) / 1000;
        } else {
          for (int c = 0; c < 3; ++c) pixel[c] = light(c);
        }
      }
    }
    return result;
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
};

class Png {
 public:
  Png()
      : state_(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr,
            [](png_structp, png_const_charp message) { fail("the PNG is damaged: ", message); },
            [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(state_)) {
    if (info_ == nullptr) throw std::bad_alloc();
  }
  ~Png() { png_destroy_read_struct(&state_, &info_, nullptr); }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;

  Size start(std::string_view encoded) {
    unread_ = encoded;
    png_set_read_fn(state_, &unread_, [](png_structp state, png_bytep target, size_t bytes) {
      auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(state));
      require(bytes <= unread.size(), "the PNG is cut short");
      std::memcpy(target, unread.data(), bytes);
      unread.remove_prefix(bytes);
    });
    png_read_info(state_, info_);
    return size();
  }

  Image render(Region region, int64_t channels) {
    png_set_expand(state_);
    png_set_strip_16(state_);
    if (channels != 4) png_set_strip_alpha(state_);
    if (channels == 1) {
      png_set_rgb_to_gray(state_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    } else {
      png_set_gray_to_rgb(state_);
    }
    const int passes = png_set_interlace_handling(state_);
    png_read_update_info(state_, info_);
    require(png_get_channels(state_, info_) == channels, channels,
            " channels were asked for, but the PNG has no alpha channel");
    const Image image(size(), channels);
    const int64_t rows = passes > 1 ? size().height : region.y + region.size.height;
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < rows; ++y) png_read_row(state_, image.row(y), nullptr);
    }
    return image.part(region);
  }

 private:
  Size size() const {
    return {png_get_image_width(state_, info_), png_get_image_height(state_, info_)};
  }

  png_structp state_;
  png_infop info_;
  std::string_view unread_;
};

template <class Codec>
Picture decode_as(std::string_view encoded, int64_t channels) {
  const auto codec = std::make_shared<Codec>();
  const Size size = codec->start(encoded);
  check_image_size(size);
  return {size, channels, [=](Region region) { return codec->render(region, channels); }};
}

}  // namespace

bool can_decode_images() { return true; }

Picture decode(std::string_view encoded, int64_t channels) {
  if (encoded.starts_with("\xFF\xD8")) return decode_as<Jpeg>(encoded, channels);
  if (encoded.starts_with("\x89PNG")) return decode_as<Png>(encoded, channels);
  if (auto picture = decode_rare_format(encoded, channels)) return *std::move(picture);
  refuse_lookalike(encoded.substr(0, kLookalikeBytes));
  fail("it is not a JPEG, PNG, BMP, TIFF or WebP image. Convert it to one of those.");
}

}  // namespace mxrt::io

#else

namespace mxrt::io {

bool can_decode_images() { return false; }

Picture decode(std::string_view /*encoded*/, int64_t /*channels*/) {
  fail(
      "this build cannot decode images. Install the headers of libjpeg-turbo and libpng (on Debian "
      "and Ubuntu, libjpeg-dev and libpng-dev), and build mxrt again.");
}

}  // namespace mxrt::io

#endif

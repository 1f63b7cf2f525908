#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace mxrt::io {

struct Size {
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const Size&) const = default;
};

struct Region {
  int64_t x = 0;
  int64_t y = 0;
  Size size;
};

/// Throws for a size that is empty, or too large to be meant.
void check_image_size(Size size);

/// Rows of 8-bit pixels with their channels side by side. Copies share them.
class Image {
 public:
  Image(Size size, int64_t channels, uint8_t fill = 0);

  Size size() const { return size_; }
  int64_t channels() const { return channels_; }
  int64_t stride() const { return stride_; }
  uint8_t* row(int64_t y) const { return pixels_->data() + offset_ + y * stride_; }
  Image part(Region region) const;

 private:
  Size size_;
  int64_t channels_;
  int64_t stride_;
  int64_t offset_ = 0;
  std::shared_ptr<std::vector<uint8_t>> pixels_;
};

/// An image that is yet to be computed. Since each step asks the one before it only for the region
/// that it needs, what a crop throws away is never decoded or resized.
struct Picture {
  Size size;
  int64_t channels = 0;
  std::function<Image(Region)> render;

  Image render_all() const { return render({0, 0, size}); }
};

Picture cropped(Picture picture, Region region);
/// Puts the picture at (x, y) on a canvas of the given size.
Picture placed(Picture picture, int64_t x, int64_t y, Size canvas, uint8_t fill);

}  // namespace mxrt::io

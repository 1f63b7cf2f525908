#include "io/image/augment.h"

#include "base/error.h"

namespace mxrt::io {
namespace {

constexpr int64_t kLastMethod = 4;
constexpr int64_t kAutomatic = 9;
constexpr int64_t kRandom = 10;

}  // namespace

void check_inter_method(int64_t method) {
  require((method >= 0 && method <= kLastMethod) || method == kAutomatic || method == kRandom,
          "inter_method must be from 0 to 4, or 9 or 10, not ", method);
}

Interpolation choose_interpolation(int64_t method, Size from, Size to, Dice& dice) {
  if (method == kRandom) method = dice.whole(0, kLastMethod);
  if (method != kAutomatic) return static_cast<Interpolation>(method);
  if (to.width > from.width && to.height > from.height) return Interpolation::kCubic;
  if (to.width < from.width && to.height < from.height) return Interpolation::kArea;
  return Interpolation::kLinear;
}

Picture resized(Picture picture, Size size, int64_t method, Dice& dice) {
  const Interpolation chosen = choose_interpolation(method, picture.size, size, dice);
  return resized(std::move(picture), size, chosen);
}

Picture with_shorter_side(Picture picture, int64_t side, int64_t method, Dice& dice) {
  check_image_size({side, side});
  const auto [width, height] = picture.size;
  const Size size =
      height > width ? Size{side, side * height / width} : Size{side * width / height, side};
  return resized(std::move(picture), size, method, dice);
}

}  // namespace mxrt::io

#pragma once

#include <random>

#include "io/image/resample.h"

namespace mxrt::io {

/// The random choices for one image.
class Dice {
 public:
  explicit Dice(uint32_t seed) : bits_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * std::uniform_real_distribution<double>()(bits_);
  }
  /// Uniform in [-limit, limit).
  double around_zero(double limit) { return between(-limit, limit); }
  /// Both ends are included.
  int64_t whole(int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(bits_);
  }
  bool chance(double probability) { return between(0, 1) < probability; }
  double normal() { return std::normal_distribution<double>()(bits_); }
  std::mt19937& bits() { return bits_; }

 private:
  std::mt19937 bits_;
};

/// Throws unless `choose_interpolation` knows the number.
void check_inter_method(int64_t method);
/// 0 to 4 name a method, 9 takes the one that suits the change of size, and 10 one at random.
Interpolation choose_interpolation(int64_t method, Size from, Size to, Dice& dice);

Picture resized(Picture picture, Size size, int64_t method, Dice& dice);
/// Keeps the aspect ratio.
Picture with_shorter_side(Picture picture, int64_t side, int64_t method, Dice& dice);

}  // namespace mxrt::io

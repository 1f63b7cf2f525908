#pragma once

// The functions that ir/elementwise.def calls. The float32 ones that networks lean on are written
// without branches or calls, so that the compiler turns loops over them into vector code.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

namespace mxrt::cpu::math {

// NOLINTBEGIN(misc-unused-using-decls): the table uses them
using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::cbrt,
    std::ceil, std::cos, std::cosh, std::erfc, std::expm1, std::floor, std::hypot, std::log10,
    std::log2, std::pow, std::rint, std::round, std::sin, std::sinh, std::sqrt, std::tan,
    std::tgamma, std::trunc;
// NOLINTEND(misc-unused-using-decls)

/// Integer division truncates, and by zero gives zero.
template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0 || b == -1) return a * b;
  }
  return a / b;
}

/// Has the sign of b, and is zero if b is.
template <class T>
T modulo(T a, T b) {
  if (b == 0) return 0;
  T rest;
  if constexpr (std::is_integral_v<T>) {
    rest = b == -1 ? 0 : a % b;
  } else {
    rest = std::fmod(a, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

inline double exp(double x) { return std::exp(x); }
inline double log(double x) { return std::log(x); }
inline double log1p(double x) { return std::log1p(x); }
inline double tanh(double x) { return std::tanh(x); }
inline double erf(double x) { return std::erf(x); }

/// std::lgamma writes the sign to a global, which threads would fight over.
template <class T>
T lgamma(T x) {
  int sign = 0;
  return static_cast<T>(::lgamma_r(x, &sign));
}

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
float polynomial(float x, double c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return static_cast<float>(c0);
  } else {
    return static_cast<float>(c0) + x * polynomial(x, rest...);
  }
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr float kLn2High = 355.0F / 512;
constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

/// x = n ln 2 + r with |r| <= ln 2 / 2. Returns exp(r) - 1 by its Taylor series.
inline float reduced_expm1(float x, int32_t& n) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const float shifted = x * std::numbers::log2e_v<float> + kRounder;
  n = std::bit_cast<int32_t>(shifted) - std::bit_cast<int32_t>(kRounder);
  const float whole = shifted - kRounder;
  const float r = x - whole * kLn2High - whole * kLn2Low;
  return r + r * r * polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
}

inline float power_of_two(int32_t n) { return std::bit_cast<float>((n + 127) << 23); }

inline float exp(float x) {
  const float above = x < -104 ? -104 : x;
  int32_t n = 0;
  const float fraction = reduced_expm1(above > 89 ? 89 : above, n) + 1;
  // Two factors, so that results overflow and become subnormal as they should.
  return fraction * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

inline float tanh(float x) {
  const float twice = 2 * std::abs(x);
  int32_t n = 0;
  const float fraction = reduced_expm1(twice > 20 ? 20 : twice, n);
  const float grown = fraction * power_of_two(n) + (power_of_two(n) - 1);
  return std::copysign(grown / (grown + 2), x);
}

inline float log(float x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool subnormal = x < std::numeric_limits<float>::min();
  const auto bits = std::bit_cast<int32_t>(subnormal ? x * 0x1p24F : x);
  // x = m 2^n with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh((m - 1) / (m + 1)).
  const int32_t n = (bits - std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2)) >> 23;
  const auto m = std::bit_cast<float>(bits - (n << 23));
  const float s = (m - 1) / (m + 1);
  const float exponent = static_cast<float>(n) - (subnormal ? 24.0F : 0.0F);
  const float series = s * polynomial(s * s, 2., 2. / 3, 2. / 5, 2. / 7, 2. / 9);
  const float result = exponent * kLn2High + (series + exponent * kLn2Low);
  const float not_positive = x == 0 ? -kInfinity : std::numeric_limits<float>::quiet_NaN();
  const float positive = x == kInfinity ? x : result;
  return x > 0 ? positive : not_positive;
}

inline float log1p(float x) {
  const float u = 1 + x;
  const float lost = (x - (u - 1)) / u;  // what rounding the sum did to its logarithm
  return log(u) + (lost == lost ? lost : 0);
}

/// erf(x) = x / (x + r), with a minimax fit of r. In this form most roundings cancel near 1.
inline float erf(float x) {
  constexpr float kEnd = 3.9375F;  // from here on it rounds to 1
  const float t = std::abs(x) > kEnd ? kEnd : std::abs(x);
  const float main = t * polynomial(t, 1., -0.24248366, 0.1503431, 0.0407786, 0.010826189,
                                    0.00647144, -0.00024688043, 0.001435252);
  const float rest =
      polynomial(t, 0.886227, -1.2149029, 0.6712593, -0.18671566, 0.026126398, -0.001470069);
  return std::copysign(main / (main + (rest < 0 ? 0 : rest)), x);
}

inline float softplus(float x) {
  // ln(1 + u) = 2 atanh(u / (2 + u)).
  const float u = exp(-std::abs(x));
  const float s = 2 * u / (2 + u);
  const float rest =
      s * polynomial(s * s / 4, 1., 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13);
  return (x > 0 ? x : 0) + rest;
}

}  // namespace mxrt::cpu::math

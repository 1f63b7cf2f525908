// float32 functions by glibc's vector library. They are computed in float64, whose few wrong bits
// vanish in the rounding, so that a result such as pow(2, 3) stays exact.

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/cpu/isa.h"
#include "backend/cpu/loop/tile.h"

// The name in ir/elementwise.def, and in C.
// clang-format off
#define UNARY_FUNCTIONS(X)                                                            \
  X(sin, sin) X(cos, cos) X(tan, tan) X(arcsin, asin) X(arccos, acos) X(arctan, atan) \
  X(sinh, sinh) X(cosh, cosh) X(arcsinh, asinh) X(arccosh, acosh) X(arctanh, atanh)   \
  X(cbrt, cbrt) X(expm1, expm1) X(log2, log2) X(log10, log10) X(erfc, erfc)
// clang-format on
#define BINARY_FUNCTIONS(X) X(arctan2, atan2) X(hypot, hypot)

// glibc announces its vector forms only under fast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 35 && !defined(__clang__)
#define DECLARE_UNARY(fn, name) \
  extern "C" [[gnu::simd("notinbranch")]] double name(double) noexcept;
#define DECLARE_BINARY(fn, name) \
  extern "C" [[gnu::simd("notinbranch")]] double name(double, double) noexcept;
UNARY_FUNCTIONS(DECLARE_UNARY)
BINARY_FUNCTIONS(DECLARE_BINARY)
DECLARE_BINARY(power, pow)
#endif

namespace mxrt::cpu {
namespace {

/// Every element goes through a whole vector, so that its bits do not depend on its place.
template <auto kFunction, bool kBinary>
void in_float64(void* result, const void* a, const void* b, const void* /*c*/, int64_t count) {
  constexpr int64_t kChunk = 16;
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t size = std::min(kChunk, count - first);
    const auto widened = [&](const void* operand) {
      std::array<double, kChunk> wide;  // NOLINT(*-member-init)
      const float* from = static_cast<const float*>(operand) + first;
      if (size == kChunk) {
        std::copy_n(from, kChunk, wide.begin());
      } else {
        for (int64_t i = 0; i < kChunk; ++i) wide[i] = from[std::min(i, size - 1)];
      }
      return wide;
    };
    std::array<double, kChunk> x = widened(a);
    const std::array<double, kChunk> y = kBinary ? widened(b) : x;
#pragma omp simd
    for (int64_t i = 0; i < kChunk; ++i) x[i] = kFunction(x[i], y[i]);
    for (int64_t i = 0; i < size; ++i)
      static_cast<float*>(result)[first + i] = static_cast<float>(x[i]);
  }
}

/// Programs write x ** 2 for a square, whose gradient has x ** 1.
void power(void* result, const void* a, const void* b, const void* c, int64_t count) {
  const auto* base = static_cast<const float*>(a);
  const auto* exponent = static_cast<const float*>(b);
  int others = 0;
  for (int64_t i = 0; i < count; ++i) others |= (exponent[i] != 1) & (exponent[i] != 2);
  if (others == 0) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i)
      static_cast<float*>(result)[i] = exponent[i] == 2 ? base[i] * base[i] : base[i];
    return;
  }
  // A square may lie halfway between two results, and must round alike on both paths.
  constexpr auto kPower = [](double x, double y) {
    const double general = ::pow(x, y);
    return y == 2 ? x * x : general;
  };
  in_float64<kPower, true>(result, a, b, c, count);
}

}  // namespace

TileFunction library_function(ir::Fn fn) {
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define UNARY_CASE(own, name) \
  if (fn == ir::Fn::own)      \
    return vectorized<in_float64<[](double x, double) { return ::name(x); }, false>>();
#define BINARY_CASE(own, name) \
  if (fn == ir::Fn::own)       \
    return vectorized<in_float64<[](double x, double y) { return ::name(x, y); }, true>>();
  // NOLINTEND(bugprone-macro-parentheses)
  UNARY_FUNCTIONS(UNARY_CASE)
  BINARY_FUNCTIONS(BINARY_CASE)
  return fn == ir::Fn::power ? vectorized<power>() : nullptr;
}

}  // namespace mxrt::cpu

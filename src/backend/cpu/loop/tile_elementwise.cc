#include <algorithm>

#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/loop/tile.h"
#include "backend/cpu/scalar_math.h"

namespace mxrt::cpu {
namespace math {
namespace {

enum class Domain : uint8_t { kAny, kReal };

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FUNCTION(name, arity, domain, value)                       \
  struct name##_function {                                         \
    static constexpr int kArity = arity;                           \
    static constexpr Domain kDomain = Domain::k##domain;           \
    template <class T>                                             \
    static T of(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { \
      return value;                                                \
    }                                                              \
  };
// NOLINTEND(bugprone-macro-parentheses)
#define UNARY(name, domain, value, ...) FUNCTION(name, 1, domain, value)
#define BINARY(name, domain, value, ...) FUNCTION(name, 2, domain, value)
#define TERNARY(name, domain, value, ...) FUNCTION(name, 3, domain, value)
#include "ir/elementwise.def"

template <>
float softplus_function::of(float a, float /*b*/, float /*c*/) {
  return softplus(a);
}

}  // namespace
}  // namespace math

namespace {

template <class Function, class T>
void apply(void* result, const void* a, const void* b, const void* c, int64_t count) {
  const auto* first = static_cast<const T*>(a);
  const auto* second = static_cast<const T*>(Function::kArity > 1 ? b : a);
  const auto* third = static_cast<const T*>(Function::kArity > 2 ? c : a);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i)
    static_cast<T*>(result)[i] = Function::of(first[i], second[i], third[i]);
}

template <class Function>
TileFunction choose(DType dtype) {
  return with_working_type(dtype, []<class T>(T /*tag*/) -> TileFunction {
    if constexpr (std::is_floating_point_v<T> || Function::kDomain == math::Domain::kAny) {
      return vectorized<apply<Function, T>>();
    }
    fail("this function has no integer form");
  });
}

/// The nearest float16, in float32 arithmetic, since GCC converts only one element at a time.
inline float nearest_float16(float x) {
  constexpr float kLargest = 65504;
  const auto power = std::bit_cast<float>(std::bit_cast<uint32_t>(x) & 0x7F800000U);
  // Beside this number, float32 has just the bits of x that float16 has.
  const float rounder = std::clamp(power, 0x1p-14F, 0x1p16F) * 0x1p13F;
  const float size = std::abs(x) + rounder - rounder;
  return std::copysign(size > kLargest ? std::numeric_limits<float>::infinity() : size, x);
}

template <class To, class From>
Working<To> as_held_by(From number) {
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, _Float16>) {
    return nearest_float16(number);
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Bfloat16>) {
    return std::bit_cast<float>(Bfloat16::rounded_bits(number));
  } else {
    return convert<Working<To>>(convert<To>(number));
  }
}

template <class From, class To>
void cast(void* result, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i)
    static_cast<Working<To>*>(result)[i] = as_held_by<To>(static_cast<const From*>(a)[i]);
}

template <class T>
void fill(void* result, double number, int64_t count) {
  auto element = convert<Working<T>>(convert<T>(number));
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    // So that infinity can stand for "beyond every value" in any dtype.
    if (number >= 0x1p63) element = std::numeric_limits<T>::max();
    if (number <= -0x1p63) element = std::numeric_limits<T>::lowest();
  }
  std::fill_n(static_cast<Working<T>*>(result), count, element);
}

}  // namespace

TileFunction elementwise_function(ir::Fn fn, DType dtype) {
  if (const TileFunction faster = library_function(fn);
      faster != nullptr && dtype == DType::kFloat32)
    return faster;
  switch (fn) {
#define UNARY(name, ...) \
  case ir::Fn::name:     \
    return choose<math::name##_function>(dtype);
#define BINARY UNARY
#define TERNARY UNARY
#include "ir/elementwise.def"
  }
  return nullptr;
}

TileFunction cast_function(DType from, DType to) {
  return with_working_type(from, [&]<class From>(From /*tag*/) {
    return with_type(to, []<class To>(To /*tag*/) { return vectorized<cast<From, To>>(); });
  });
}

TileFill fill_function(DType dtype) {
  return with_type(dtype, []<class T>(T /*tag*/) { return vectorized<fill<T>>(); });
}

}  // namespace mxrt::cpu

#pragma once

// The C++ types behind the dtypes.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "base/dtype.h"

namespace mxrt::cpu {

class Bfloat16 {
 public:
  Bfloat16() = default;
  explicit Bfloat16(float number) : bits_(static_cast<uint16_t>(rounded_bits(number) >> 16U)) {}
  /// Those of the nearest bfloat16, as a float32.
  static uint32_t rounded_bits(float number) {
    const auto bits = std::bit_cast<uint32_t>(number);
    const uint32_t nearest_even = bits + 0x7FFFU + ((bits >> 16U) & 1U);
    return (number != number ? bits | 0x400000U : nearest_even) & 0xFFFF0000U;
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16U); }

 private:
  uint16_t bits_;
};

/// What arithmetic on T is done in: float, double or int64_t.
template <class T>
using Working = std::conditional_t<std::is_integral_v<T>, int64_t,
                                   std::conditional_t<std::is_same_v<T, double>, double, float>>;

template <class To, class From>
To convert(From number) {
  if constexpr (std::is_same_v<To, From>) {
    return number;
  } else if constexpr (std::is_same_v<From, Bfloat16> || std::is_same_v<To, Bfloat16>) {
    return static_cast<To>(static_cast<float>(number));
  } else if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    if constexpr (!std::is_integral_v<From>) {
      // C++ leaves NaN and the huge undefined. This is what x86 and so NumPy give.
      const auto real = static_cast<Working<From>>(number);
      // The low byte of a float32 past int32's range is 0. This way is vector code on any ISA.
      if constexpr (sizeof(To) == 1 && std::is_same_v<From, float>)
        return static_cast<To>(static_cast<int32_t>(real > -0x1p31F && real < 0x1p31F ? real : 0));
      if (!(real > -0x1p63F && real < 0x1p63F)) return static_cast<To>(INT64_MIN);
    }
    return static_cast<To>(static_cast<int64_t>(number));  // out-of-range values wrap, as in NumPy
  } else {
    return static_cast<To>(number);
  }
}

/// Calls body(T{}) with the type that stores `dtype`.
template <class Body>
auto with_type(DType dtype, const Body& body) {
  switch (dtype) {
    // NOLINTBEGIN(bugprone-branch-clone): each branch has another type
    case DType::kFloat32:
      return body(float{});
    case DType::kFloat64:
      return body(double{});
    case DType::kFloat16:
      return body(_Float16{});
    case DType::kBfloat16:
      return body(Bfloat16{});
    case DType::kUint8:
      return body(uint8_t{});
    case DType::kInt8:
      return body(int8_t{});
    case DType::kUint16:
      return body(uint16_t{});
    case DType::kInt16:
      return body(int16_t{});
    case DType::kUint32:
      return body(uint32_t{});
    case DType::kInt32:
      return body(int32_t{});
    case DType::kBool:
      return body(bool{});
    // NOLINTEND(bugprone-branch-clone)
    case DType::kUint64:  // only files can hold it, and its bits survive
    case DType::kInt64:
      break;
  }
  return body(int64_t{});
}

/// Calls body(T{}) with the type that arithmetic on `dtype` is done in.
template <class Body>
auto with_working_type(DType dtype, const Body& body) {
  if (!is_float(dtype)) return body(int64_t{});
  return dtype == DType::kFloat64 ? body(double{}) : body(float{});
}

/// Calls body(T{}) with some type of the same size, for code that only moves elements.
template <class Body>
auto with_sized_type(DType dtype, const Body& body) {
  if (size_of(dtype) == 1) return body(uint8_t{});
  if (size_of(dtype) == 2) return body(uint16_t{});
  return size_of(dtype) == 4 ? body(float{}) : body(int64_t{});
}

}  // namespace mxrt::cpu

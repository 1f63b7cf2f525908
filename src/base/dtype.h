#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mxrt {

/// The numbers are MXNet's type flags, as stored in files.
enum class DType : uint8_t {
  kFloat32 = 0,
  kFloat64 = 1,
  kFloat16 = 2,
  kUint8 = 3,
  kInt32 = 4,
  kInt8 = 5,
  kInt64 = 6,
  kBool = 7,
  kInt16 = 8,
  kUint16 = 9,
  kUint32 = 10,
  kUint64 = 11,
  kBfloat16 = 12,
};

int64_t size_of(DType dtype);
/// NumPy's name for the type.
std::string to_text(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
/// Throws if the flag names no type.
DType dtype_from_flag(int64_t flag);

constexpr bool is_half(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBfloat16;
}
constexpr bool is_float(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || is_half(dtype);
}
/// float32 for the half types, and any other type as it is.
constexpr DType widened(DType dtype) { return is_half(dtype) ? DType::kFloat32 : dtype; }
/// What arithmetic on the type is done in.
constexpr DType working_dtype(DType dtype) {
  return is_float(dtype) ? widened(dtype) : DType::kInt64;
}

}  // namespace mxrt

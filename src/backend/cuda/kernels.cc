#include "backend/cuda/kernels.h"

#include <bit>

namespace mxrt::cuda {

Divisor divisor(int64_t size) {
  if (size >= int64_t{1} << 31) return {size, 0, 0};
  const auto narrow = static_cast<uint64_t>(size);
  const auto shift = static_cast<unsigned>(std::bit_width(narrow - 1));
  return {size, static_cast<unsigned>((((uint64_t{1} << shift) - narrow) << 32U) / narrow + 1),
          shift};
}

Lines lines_of(const Shape& shape, const Ints& strides) {
  return {element_count(shape), divisor(shape[1]), divisor(shape[2]),
          strides[0],           strides[1],        strides[2]};
}

const char* storage_type(DType dtype) {
  // In the order of the type flags. Only files can hold uint64, and its bits survive.
  constexpr std::array kNames{"float",       "double", "Half",    "unsigned char", "int",
                              "signed char", "Long",   "bool",    "short",         "unsigned short",
                              "unsigned",    "Long",   "Bfloat16"};
  return kNames[static_cast<size_t>(dtype)];
}

const char* working_type(DType dtype) { return storage_type(working_dtype(dtype)); }

std::string type_aliases(DType dtype) {
  return join_text("using T = ", storage_type(dtype), ";\nusing Working = ", working_type(dtype),
                   ";\n");
}

std::string sized_alias(int64_t bytes) {
  if (bytes == kVectorBytes) return "struct alignas(16) T { Long low, high; };\n";
  constexpr std::array kNames{"unsigned char", "unsigned short", "unsigned", "Long"};
  return join_text("using T = ", kNames[std::countr_zero(static_cast<uint64_t>(bytes))], ";\n");
}

}  // namespace mxrt::cuda

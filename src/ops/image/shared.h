#pragma once

#include "ops/tensor/shared.h"

namespace mxrt::ops {

inline void expect_image(Value x, std::string_view name = "data") {
  require(x.rank() == 3 || x.rank() == 4, name, " has shape ", x.shape(),
          ", but needs 3 axes for an image, or 4 for a batch");
}

/// Casts real pixels back, cutting them off at the ends of an 8-bit type.
inline Value to_pixels(Value x, DType dtype) {
  if (dtype == DType::kUint8) x = clamp(x, 0.0, 255.0);
  if (dtype == DType::kInt8) x = clamp(x, -128.0, 127.0);
  return cast(x, dtype);
}

/// float32, unless the pixels need more.
inline Value real_pixels(Value x) {
  return size_of(x.dtype()) == 1 ? cast(x, DType::kFloat32) : as_real(x);
}

/// A number in [0, 1) for each image of x, shaped to broadcast against it.
inline Value draw_per_image(Value x, DType dtype) {
  return random(x.graph(), joined(sizes(x.shape(), 0, x.rank() - 3), {1, 1, 1}), dtype);
}

/// A vector of constants.
template <class Numbers>
Value vector_of(Graph& graph, const Numbers& numbers, DType dtype) {
  Values parts;
  for (const double number : numbers) parts.push_back(constant(graph, number, dtype, {1}));
  return concat(parts, 0);
}

}  // namespace mxrt::ops

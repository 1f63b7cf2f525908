// A window that slides over the spatial axes of an array.
#pragma once

#include <cstddef>
#include <cstdint>

#include "machine/array.h"

namespace stand_in {

struct Window {
  Dims size, strides, dilations, before, after;

  // Requires a window that fits in the padded input.
  Dims output_size(const Dims& input) const;

  // For each output position and then each tap, the input position, or -1 in the padding. All are
  // counted in row-major order.
  Dims sources(const Dims& input) const;
};

inline Dims spatial(const Dims& dims) { return {dims.begin() + 2, dims.end()}; }

}  // namespace stand_in

#pragma once

#include <bit>

#include "ops/operator.h"

namespace mxrt::ops {

/// For each target, the first column of its row of `rising` that exceeds it, or else the last.
inline Value bisect(Value rising, Value targets) {
  const int64_t last = rising.size(1) - 1;
  Value found = constant(rising.graph(), 0, DType::kInt64, targets.shape());
  for (uint64_t step = std::bit_floor(static_cast<uint64_t>(last)); step > 0; step /= 2) {
    const Value further = minimum(found + static_cast<double>(step), static_cast<double>(last));
    const Value passed = less_equal(take_along(rising, further - 1, 1), targets);
    found = select(cast(passed, DType::kInt64), further, found);
  }
  return found;
}

}  // namespace mxrt::ops

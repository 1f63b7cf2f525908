#pragma once

// Softmax, for the operators that are made of it. x is float32 or float64.

#include "ops/operator.h"

namespace mxrt::ops {

/// Where the optional `mask` is zero, the result is zero and x plays no part.
Value softmax(Value x, int64_t axis, Value mask = {});
Value log_softmax(Value x, int64_t axis);

}  // namespace mxrt::ops

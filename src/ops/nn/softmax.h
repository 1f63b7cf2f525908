#pragma once

// Softmax, for the operators that are made of it. x is float32 or float64.

#include "ops/operator.h"

namespace mxrt::ops {

/// Where the optional `mask` is zero, the result is zero and x plays no part.
Value softmax(Value x, int64_t axis, Value mask = {});
Value log_softmax(Value x, int64_t axis);
/// One element of the log_softmax of each row, without writing the rest or their gradients. `index`
/// has size 1 on the last axis.
Value pick_log_probability(Value x, Value index);
/// `take_along` for one element of each line, which takes the above way where it can.
Value pick_from(Value data, Value index, int64_t axis);

}  // namespace mxrt::ops

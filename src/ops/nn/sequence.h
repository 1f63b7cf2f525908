#pragma once

#include "ops/tensor/shared.h"

namespace mxrt::ops {

/// x, whose first axes are time and batch, with zeros past each int64 length. Padding has to be
/// replaced before a product sees it, since a gradient of zero times NaN is NaN.
Value within_lengths(Value x, Value lengths);

}  // namespace mxrt::ops

#pragma once

#include "ops/registry.h"

namespace mxrt::ops {

/// Lowers an operator whose main dtype is float32 in the half type instead, and widens its results.
/// This comes before differentiation, so gradients, and what is kept for them, are half too.
Values lower_in(DType half, const Operator& op, const Signature& signature, Call& call);

}  // namespace mxrt::ops

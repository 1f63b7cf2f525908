#pragma once

#include "ir/graph.h"

namespace mxrt::ir {

/// Computes the results of a heavy or a Fused node from lighter primitives. This serves whatever a
/// back end declines, gives gradients of gradients, and is the oracle for the fast kernels.
Values decompose(const Node& node, const Values& operands);

/// As `widen`, but it keeps an implicit rounding, as a device with half products must.
Value widen_operand(Value x);

}  // namespace mxrt::ir

#pragma once

#include "ir/graph.h"

namespace mxrt::ir {

/// Whether `decompose` knows the primitive.
bool is_heavy(const Primitive& primitive);

/// Computes a heavy node from lighter primitives. This serves whatever a back end declines, gives
/// gradients of gradients, and is the oracle for the fast kernels.
Value decompose(const Node& node, const Values& operands);

}  // namespace mxrt::ir

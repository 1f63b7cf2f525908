#pragma once

// What a forward plan keeps for the backward one, and what that computes again.

#include "compiler/gradient/joint_graph.h"

namespace mxrt::compiler {

/// Whether the node takes a maximum or a minimum, which a gradient finds again by equality. It must
/// be computed again wherever its operand is, since a sum in another order has other bits.
bool is_extreme(const ir::Node& node);

/// The forward values that the backward nodes read, inputs included, leaving out what is cheap to
/// derive again. To `recompute`, it cuts the function into about the square root as many stretches
/// as it has layers, and takes only what passes from one to another, and the results of sums.
ir::Ids find_saved_values(const JointGraph& joint, bool recompute);

/// The gradients from `leaves`, but for those that are head gradients as they come. A forward value
/// is computed just before it is first needed.
ir::Graph extract_backward(const JointGraph& joint, const ir::Ids& leaves);

}  // namespace mxrt::compiler

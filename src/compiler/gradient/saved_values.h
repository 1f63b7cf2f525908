#pragma once

// What a forward plan keeps for the backward one, and what that computes again.

#include "compiler/gradient/joint_graph.h"

namespace mxrt::compiler {

/// Whether the node takes a maximum or a minimum, which a gradient finds again by equality. It must
/// be computed again wherever its operand is, since a sum in another order has other bits.
bool is_extreme(const ir::Node& node);

/// The forward values to keep for the backward nodes, inputs included.
ir::Ids find_saved_values(const JointGraph& joint, Saving saving);

/// Has the elementwise work of the backward nodes compute again what follows from one saved value.
void derive_saved_values(JointGraph& joint);

/// The gradients from `leaves`, but for those that are head gradients as they come. A forward value
/// is computed just before it is first needed.
ir::Graph extract_backward(const JointGraph& joint, const ir::Ids& leaves);

}  // namespace mxrt::compiler

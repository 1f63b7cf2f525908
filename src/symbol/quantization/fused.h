#pragma once

// The nodes of 1.9.1 that hold a product and the layers after it as a subgraph.

#include "ir/value.h"
#include "symbol/symbol.h"

namespace mxrt {

/// The variables of such a subgraph, in the order of its node's inputs.
std::vector<const SymbolNode*> fused_inputs(const Symbol& subgraph, bool is_convolution);

/// The step to which a float32 weight is rounded, for each output channel.
ir::Value step_by_channel(ir::Value weight);

/// Whether its operator, or the last of its subgraph, shows that no result is negative.
bool is_never_negative(const SymbolNode& node);

}  // namespace mxrt

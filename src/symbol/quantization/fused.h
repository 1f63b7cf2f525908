#pragma once

// The nodes of 1.9.1 that hold a product and the layers after it as a subgraph.

#include "symbol/symbol.h"

namespace mxrt {

/// The variables of such a subgraph, in the order of its node's inputs.
std::vector<const SymbolNode*> fused_inputs(const Symbol& subgraph, bool is_convolution);

}  // namespace mxrt

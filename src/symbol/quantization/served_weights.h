#pragma once

#include "runtime/array/ndarray.h"
#include "symbol/symbol.h"

namespace mxrt {

/// A checkpoint has float32 weights for the layers with a step for each channel. This puts their
/// integers and steps into `parameters` in their place, and gives the symbol that takes those.
/// Its results are the same. Returns nothing if there are no such weights.
std::optional<Symbol> round_weights(const Symbol& symbol,
                                    std::map<std::string, NDArray>& parameters);

}  // namespace mxrt

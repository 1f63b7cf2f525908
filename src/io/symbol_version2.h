#pragma once

#include <string>

#include "symbol/symbol.h"

namespace mxrt::io {

/// Respells a node of a graph that MXNet 2.0 saved as the operator that does the same here.
void respell_from_version2(std::string& op, SymbolAttributes& attributes);

}  // namespace mxrt::io

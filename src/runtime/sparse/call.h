#pragma once

#include "runtime/call/invoke.h"

namespace mxrt::sparse {

/// `invoke`, where an input, an output or a gradient may be sparse.
std::vector<NDArray> call(const ir::Function& function, Arrays inputs, const CallOptions& options);

}  // namespace mxrt::sparse

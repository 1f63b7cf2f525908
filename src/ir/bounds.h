#pragma once

#include "ir/value.h"

namespace mxrt::ir {

/// Whether int64 values lie in [0, size), whatever the graph's inputs are. It may err towards no.
bool is_in_range(Value indices, int64_t size);

}  // namespace mxrt::ir

#pragma once

#include "ir/value.h"

namespace mxrt::ir {

/// The first `count` positions that `arg_sort` gives. It is an ArgSort whose result is shorter than
/// its operand, for which a back end need not sort the rest.
Value arg_top_k(Value x, int64_t axis, int64_t count, bool descending);

}  // namespace mxrt::ir

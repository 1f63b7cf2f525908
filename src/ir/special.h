#pragma once

// Special functions that the C library lacks, built from those that it has.

#include "ir/value.h"

namespace mxrt::ir {

/// The derivative of lgamma.
Value digamma(Value x);
/// The inverse of erf.
Value erfinv(Value y);

}  // namespace mxrt::ir

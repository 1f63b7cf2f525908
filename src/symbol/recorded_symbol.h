#pragma once

// The tape, read back as a Symbol.

#include "runtime/array/ndarray.h"
#include "symbol/symbol.h"

namespace mxrt {

/// How the array was computed. Its variables, and the inputs that are not on the tape, are called
/// var0, var1 and so on.
Symbol recorded_symbol(const NDArray& array);

}  // namespace mxrt

#pragma once

#include "runtime/array/ndarray.h"

namespace mxrt {

/// Copies the bytes of an array to one of the same type on another device. It is not recorded.
void transfer(const NDArray& target, const NDArray& source);

}  // namespace mxrt

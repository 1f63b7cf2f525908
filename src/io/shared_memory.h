#pragma once

// Handing an array to another process as a descriptor of memory.

#include "runtime/ndarray.h"

namespace mxrt::io {

/// Copies the contents. The caller closes the descriptor.
int write_to_shared_memory(const NDArray& array);
/// A cpu_shared array over that memory, which outlives the descriptor.
NDArray map_array(int descriptor, TensorType type);

}  // namespace mxrt::io

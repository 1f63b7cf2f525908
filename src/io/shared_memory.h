#pragma once

// Handing an array to another process as a descriptor of memory.

#include "base/shared_memory.h"
#include "runtime/array/ndarray.h"

namespace mxrt::io {

/// Copies the contents of any dense array.
Descriptor write_to_shared_memory(const NDArray& array);
/// The memory of a cpu_shared array itself, once the writes to it are done.
SharedPlace locate_array(const NDArray& array);
/// A cpu_shared array over either, which outlives the descriptor.
NDArray map_array(int descriptor, int64_t offset, TensorType type);

}  // namespace mxrt::io

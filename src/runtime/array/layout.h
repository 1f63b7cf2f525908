#pragma once

// The images that a call returns may lie channels-last, so that the next convolution needs no
// transpose. Only plans made for that see it so. Any other use first makes it row-major for good.

#include "runtime/array/ndarray.h"

namespace mxrt {

/// For a new array, which a plan is about to write that way.
void mark_channels_last(const NDArray& array);

/// For use inside a task. A channels-last copy of an array that was planned for as such, but has
/// been made row-major since.
NDArray copy_as_channels_last(const NDArray& array);

}  // namespace mxrt

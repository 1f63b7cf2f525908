#pragma once

// For the runtime's own work on dense arrays. None of it is recorded.

#include "ir/value.h"
#include "runtime/array/ndarray.h"

namespace mxrt {

/// Runs a graph of primitives. `name` stands for it in messages and in the plan cache, so apart
/// from the inputs' types the graph may depend only on `sizes`.
NDArray compute(std::string_view name, const std::vector<NDArray>& inputs, const Ints& sizes,
                const std::function<ir::Value(const ir::Values&)>& build, NDArray out = {});

/// An int64 vector.
NDArray upload(const Ints& numbers, Context context);
/// The elements, truncated.
Ints download_integers(const NDArray& array);
/// The positions along the first axis where some element is not zero.
Ints nonzero_rows(const NDArray& array);

}  // namespace mxrt

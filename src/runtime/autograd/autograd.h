#pragma once

#include "runtime/array/ndarray.h"

namespace mxrt {

/// Writes or adds the gradients of `heads` to the buffers of the variables they depend on.
/// `head_gradients` is empty or has one entry for each head; an empty array stands for ones.
void backward(const std::vector<NDArray>& heads, const std::vector<NDArray>& head_gradients,
              bool retain_graph);

/// Returns the gradients for `variables` instead, and leaves all buffers alone.
/// With `create_graph` the results are on the tape, and can be differentiated in turn.
std::vector<NDArray> gradients(const std::vector<NDArray>& heads,
                               const std::vector<NDArray>& head_gradients,
                               const std::vector<NDArray>& variables, bool retain_graph,
                               bool create_graph);

}  // namespace mxrt

#pragma once

#include "ir/value.h"

namespace mxrt::ir {

/// Adds the nodes that carry `head_gradients`, the gradients of `results`, back to `sources`.
/// A source that no result depends on gets zeros. The new nodes can be differentiated in turn.
Values gradients(const Values& results, const Values& head_gradients, const Values& sources);

}  // namespace mxrt::ir

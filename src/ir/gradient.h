#pragma once

#include "ir/value.h"

namespace mxrt::ir {

/// Adds the nodes that carry `seeds`, the gradients of `results`, back to `sources`.
/// A source that no result depends on gets zeros. The new nodes can be differentiated in turn.
Values gradients(const Values& results, const Values& seeds, const Values& sources);

}  // namespace mxrt::ir

#pragma once

// docs/reliability.md states these. That of the rank is in shape.h.

#include <cstdint>

namespace mxrt {

/// The nodes of a symbol, the outputs of all of them, and the inputs or outputs of one operator.
constexpr int64_t kMaxNodes = 1 << 20;
constexpr int64_t kMaxEntries = 1 << 22;
constexpr int64_t kMaxPorts = 1 << 20;
/// Control flow inside control flow.
constexpr int64_t kMaxSubgraphDepth = 32;

}  // namespace mxrt

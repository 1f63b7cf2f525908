#pragma once

// Kernels for the values of sparse arrays. They check no index.

#include "ir/host.h"

namespace mxrt::cpu {

/// Copies places on the first axis of `items` to `result`. A slot of -1 gives zeros.
void collect_items(const ir::HostArray& items, std::span<const int64_t> slots, std::byte* result);

/// A csr matrix or its transpose, times a dense matrix, in float32 or float64. The operands are the
/// values, the indices, the row pointers and the dense matrix. Terms are added in stored order.
void csr_product(const ir::HostArrays& operands, bool transposed, const ir::HostArray& result);

}  // namespace mxrt::cpu

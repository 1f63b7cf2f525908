#pragma once

// Products with a csr matrix. They take memory by their operands and result, not by their terms.
// Nothing here is recorded.

#include "runtime/sparse/array.h"

namespace mxrt::sparse {

/// The matrix or its transpose, times `rhs`. The result is dense, or row_sparse with the rows that
/// some stored value contributes to.
NDArray multiply(const Parts& matrix, const Shape& shape, bool transposed, const NDArray& rhs,
                 StorageType storage);
/// The dense product of two csr matrices.
NDArray multiply_matrices(const NDArray& lhs, const NDArray& rhs);
NDArray transposed_matrix(const NDArray& matrix);
/// The sums along an axis of the matrix, as a vector.
NDArray sum_along(const Parts& matrix, const Shape& shape, int64_t axis);

}  // namespace mxrt::sparse

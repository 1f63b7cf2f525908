#pragma once

// Linear algebra on the last two axes. Whatever solves or factorizes runs LAPACK on the host.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

inline Value transposed(Value a) { return swap_axes(a, -1, -2); }

/// a with zeros above its diagonal; or, without `lower`, below it.
inline Value triangle(Value a, bool lower) {
  const Value kept = greater_equal(positions(a, lower ? -2 : -1), positions(a, lower ? -1 : -2));
  return select(cast(kept, a.dtype()), a, 0);
}

inline Value identity_like(Value a) {
  return broadcast_to(cast(equal(positions(a, -2), positions(a, -1)), a.dtype()), a.shape());
}

/// The shape before the last two axes.
inline Shape batch_of(Value a) { return sizes(a.shape(), 0, a.rank() - 2); }

inline void expect_matrices(std::string_view name, Value a) {
  expect_rank(name, a.shape(), 2);
  expect_float(name, a.dtype());
}

inline void expect_square(std::string_view name, Value a) {
  expect_matrices(name, a);
  require(a.size(-1) == a.size(-2), name, " has shape ", a.shape(),
          ", but its last two axes must be equal");
}

// These take and give float64.

/// The x of a x = b. Only one triangle of a is read.
Value solve_triangular(Value a, Value b, bool lower);
/// The lower l of a = l l^T. Only the lower triangle of a is read.
Value cholesky(Value a);
Value inverse(Value a);
Value determinant(Value a);
/// The sign of the determinant, and the logarithm of its magnitude.
Values log_determinant(Value a);
/// The eigenvectors as rows, and the rising eigenvalues. Only the lower triangle of a is read.
Values symmetric_eigen(Value a);
/// The eigenvalues, and the eigenvectors as columns. It throws unless all are real.
Values real_eigen(Value a);
/// The u, falling s and v of a = u diag(s) v, where a has no more rows than columns.
Values singular_factors(Value a);
/// The q with orthonormal rows and the lower l of a = l q.
Values lq_factors(Value a);

}  // namespace mxrt::ops

// LAPACK takes a row-major matrix for its transpose, so our lower triangle is its upper one.
// The gradients are those of Seeger et al., "Auto-differentiating linear algebra" (2017).

#include "ops/linalg/matrix.h"

#include <algorithm>
#include <cmath>

#include "base/blas.h"
#include "ir/host.h"

// The Fortran interface, which every OpenBLAS has. Each string's length follows the arguments.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void MXRT_BLAS(dpotrf_)(const char* triangle, const int* n, double* a, const int* stride,
                        int* status, size_t);
void MXRT_BLAS(dgetrf_)(const int* m, const int* n, double* a, const int* stride, int* pivots,
                        int* status);
void MXRT_BLAS(dgetri_)(const int* n, double* a, const int* stride, const int* pivots, double* work,
                        const int* work_size, int* status);
void MXRT_BLAS(dsyevd_)(const char* job, const char* triangle, const int* n, double* a,
                        const int* stride, double* values, double* work, const int* work_size,
                        int* int_work, const int* int_work_size, int* status, size_t, size_t);
void MXRT_BLAS(dgeqrf_)(const int* m, const int* n, double* a, const int* stride, double* factors,
                        double* work, const int* work_size, int* status);
void MXRT_BLAS(dorgqr_)(const int* m, const int* n, const int* k, double* a, const int* stride,
                        const double* factors, double* work, const int* work_size, int* status);
void MXRT_BLAS(dgeev_)(const char* left_job, const char* right_job, const int* n, double* a,
                       const int* stride, double* real, double* imaginary, double* left,
                       const int* left_stride, double* right, const int* right_stride, double* work,
                       const int* work_size, int* status, size_t, size_t);
void MXRT_BLAS(dgesvd_)(const char* u_job, const char* v_job, const int* m, const int* n, double* a,
                        const int* stride, double* values, double* u, const int* u_stride,
                        double* v, const int* v_stride, double* work, const int* work_size,
                        int* status, size_t, size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace mxrt::ops {
namespace {

/// Enough workspace for each row to let LAPACK use its blocked algorithms.
constexpr int kBlock = 64;

/// One matrix of the batch: a copy to work on, and the start of its part of each operand.
struct Problem {
  int rows, columns;
  std::vector<double> matrix;
  std::vector<const double*> in;
  std::vector<double*> out;

  void write_matrix() const { std::ranges::copy(matrix, out[0]); }
};

/// Solves for each matrix of the first input. Each result has the batch's axes, then its `tails`.
Values for_each_matrix(const Values& inputs, std::vector<Shape> tails,
                       const std::function<void(Problem&)>& solve) {
  const Shape batch = batch_of(inputs[0]);
  constexpr int64_t kLimit = 32000;  // LAPACK counts its workspace in an int
  require(inputs[0].size(-2) <= kLimit && inputs[0].size(-1) <= INT32_MAX / kBlock, "shape ",
          inputs[0].shape(), " is too large; a matrix may have ", kLimit, " rows");
  for (Shape& tail : tails) tail = joined(batch, tail);
  const auto solve_all = [solve, count = element_count(batch)](const HostArrays& in,
                                                               const HostArrays& out) {
    MXRT_BLAS(openblas_set_num_threads)(1);  // its own threads would fight with ours
    Problem p{static_cast<int>(in[0].size(-2)), static_cast<int>(in[0].size(-1)), {}, {}, {}};
    for (int64_t i = 0; i < count; ++i) {
      const auto part = [&](const HostArray& all) {
        return all.as<double>().data() + all.type.size() / count * i;
      };
      p.in.clear();
      p.out.clear();
      for (const HostArray& array : in) p.in.push_back(part(array));
      for (const HostArray& array : out) p.out.push_back(part(array));
      p.matrix.assign(p.in[0], p.in[0] + in[0].type.size() / count);
      solve(p);
    }
  };
  return on_host(inputs, DType::kFloat64, tails, solve_all);
}

Shape matrix_shape(Value a) { return {a.size(-2), a.size(-1)}; }

/// The symmetric matrix that has the lower triangle of a.
Value mirrored(Value a) {
  return select(cast(greater_equal(positions(a, -2), positions(a, -1)), a.dtype()), a,
                transposed(a));
}

Value as_matrices(Value numbers) { return reshape(numbers, joined(numbers.shape(), {1, 1})); }

/// Factorizes in place, and returns the pivots. A singular matrix gets a zero on its diagonal.
std::vector<int> factorize_lu(Problem& p) {
  std::vector<int> pivots(p.rows);
  int status = 0;
  if (p.rows > 0)
    MXRT_BLAS(dgetrf_)(&p.rows, &p.rows, p.matrix.data(), &p.rows, pivots.data(), &status);
  return pivots;
}

/// Numbers whose product is the determinant.
Value pivot_values(Value a) {
  return for_each_matrix({a}, {{a.size(-1)}}, [](Problem& p) {
    const std::vector<int> pivots = factorize_lu(p);
    for (int64_t i = 0; i < p.rows; ++i)
      p.out[0][i] = p.matrix[i * (p.rows + 1)] * (pivots[i] == i + 1 ? 1 : -1);
  })[0];
}

/// For a singular matrix it throws, or else gives zeros.
Value invert(Value a, bool strict) {
  if (a.size() == 0) return a;
  const Value result = for_each_matrix({a}, {matrix_shape(a)}, [strict](Problem& p) {
    const std::vector<int> pivots = factorize_lu(p);
    const int size = p.rows * std::min(p.rows, kBlock);
    std::vector<double> work(size);
    int status = 0;
    MXRT_BLAS(dgetri_)
    (&p.rows, p.matrix.data(), &p.rows, pivots.data(), work.data(), &size, &status);
    require(status == 0 || !strict, "linalg.inverse: A holds a singular matrix");
    if (status != 0) std::ranges::fill(p.matrix, 0);
    p.write_matrix();
  })[0];
  return with_gradient(result, {a}, [](const Values& /*inputs*/, Value y, Value g) -> Values {
    return {-exact_matmul(exact_matmul(transposed(y), g), transposed(y))};
  });
}

void solve_eigen(Problem& p) {
  const int size = 1 + 6 * p.rows + 2 * p.rows * p.rows;
  const int int_size = 3 + 5 * p.rows;
  std::vector<double> work(size);
  std::vector<int> int_work(int_size);
  int status = 0;
  MXRT_BLAS(dsyevd_)
  ("V", "U", &p.rows, p.matrix.data(), &p.rows, p.out[1], work.data(), &size, int_work.data(),
   &int_size, &status, 1, 1);
  require(status == 0, "linalg.syevd: the eigenvalues of A did not converge");
  p.write_matrix();
}

/// It is given the transpose, which LAPACK takes for the matrix, and leaves the vectors as rows.
void solve_general_eigen(Problem& p) {
  const int size = p.rows * kBlock;
  std::vector<double> work(size);
  std::vector<double> imaginary(p.rows);
  int status = 0;
  MXRT_BLAS(dgeev_)
  ("N", "V", &p.rows, p.matrix.data(), &p.rows, p.out[0], imaginary.data(), nullptr, &p.rows,
   p.out[1], &p.rows, work.data(), &size, &status, 1, 1);
  require(status == 0, "linalg.eig: the eigenvalues did not converge");
  require(std::ranges::count(imaginary, 0) == p.rows, "linalg.eig: an eigenvalue is complex");
}

void solve_singular(Problem& p) {
  const int size = p.columns + p.rows * kBlock;
  std::vector<double> work(size);
  int status = 0;
  MXRT_BLAS(dgesvd_)
  ("S", "S", &p.columns, &p.rows, p.matrix.data(), &p.columns, p.out[1], p.out[2], &p.columns,
   p.out[0], &p.rows, work.data(), &size, &status, 1, 1);
  require(status == 0, "linalg.svd: the singular values did not converge");
}

void solve_lq(Problem& p) {
  const int size = p.rows * kBlock;
  std::vector<double> work(size);
  std::vector<double> factors(p.rows);
  int status = 0;
  MXRT_BLAS(dgeqrf_)
  (&p.columns, &p.rows, p.matrix.data(), &p.columns, factors.data(), work.data(), &size, &status);
  for (int64_t i = 0; i < p.rows; ++i)
    std::copy_n(&p.matrix[i * p.columns], p.rows, p.out[1] + i * p.rows);
  MXRT_BLAS(dorgqr_)
  (&p.columns, &p.rows, &p.rows, p.matrix.data(), &p.columns, factors.data(), work.data(), &size,
   &status);
  p.write_matrix();
}

}  // namespace

Value solve_triangular(Value a, Value b, bool lower) {
  if (b.size() == 0) return b;
  require(b.size(-1) <= INT32_MAX, "shape ", b.shape(), " has too many columns");
  const auto columns = static_cast<int>(b.size(-1));
  const Value x = for_each_matrix({a, b}, {matrix_shape(b)}, [lower, columns](Problem& p) {
    std::copy_n(p.in[1], int64_t{p.rows} * columns, p.out[0]);
    MXRT_BLAS(cblas_dtrsm)
    (CblasRowMajor, CblasLeft, lower ? CblasLower : CblasUpper, CblasNoTrans, CblasNonUnit, p.rows,
     columns, 1, p.in[0], p.rows, p.out[0], columns);
  })[0];
  return with_gradient(x, {a, b}, [lower](const Values& inputs, Value y, Value g) -> Values {
    const Value sent = solve_triangular(transposed(inputs[0]), g, !lower);
    return {triangle(-exact_matmul(sent, transposed(y)), lower), sent};
  });
}

Value cholesky(Value a) {
  if (a.size() == 0) return a;
  const Value factor = for_each_matrix({a}, {matrix_shape(a)}, [](Problem& p) {
    int status = 0;
    MXRT_BLAS(dpotrf_)("U", &p.rows, p.matrix.data(), &p.rows, &status, 1);
    require(status == 0, "linalg.potrf: A holds a matrix that is not positive definite");
    p.write_matrix();
  })[0];
  return with_gradient(
      triangle(factor, true), {a}, [](const Values& /*inputs*/, Value l, Value g) -> Values {
        const Value upper = transposed(l);
        const Value half = solve_triangular(upper, mirrored(exact_matmul(upper, g)), false);
        return {solve_triangular(upper, transposed(half), false) * 0.5};
      });
}

Value inverse(Value a) { return invert(a, true); }

Value determinant(Value a) {
  const Value product = squeeze(reduce(Reducer::kProduct, pivot_values(a), {-1}), {-1});
  return with_gradient(product, {a}, [](const Values& inputs, Value y, Value g) -> Values {
    return {as_matrices(g * y) * transposed(invert(inputs[0], false))};
  });
}

Values log_determinant(Value a) {
  const Value pivots = pivot_values(a);
  return {squeeze(reduce(Reducer::kProduct, sign(pivots), {-1}), {-1}),
          with_gradient(squeeze(sum(log(abs(pivots)), {-1}), {-1}), {a},
                        [](const Values& inputs, Value /*result*/, Value g) -> Values {
                          return {as_matrices(g) * transposed(invert(inputs[0], false))};
                        })};
}

Values symmetric_eigen(Value a) {
  if (a.size() == 0) return {a, reshape(a, without_axis(a.shape(), -1))};
  const Values found = for_each_matrix({a}, {matrix_shape(a), {a.size(-1)}}, solve_eigen);
  // The largest element of each vector is made positive.
  const Value largest = take_along(found[0], arg_reduce(Reducer::kMax, abs(found[0]), -1), -1);
  return with_joint_gradient(
      {found[0] * sign(largest), found[1]}, {a},
      [](const Values& /*inputs*/, const Values& y, const Values& g) -> Values {
        const Value turn = exact_matmul(g[0], transposed(y[0]));
        const Value gap = expand_dims(y[1], -1) - expand_dims(y[1], -2);
        const Value mixing = select(gap, (turn - transposed(turn)) / select(gap, gap * 2, 1), 0);
        const Value inner = mixing + identity_like(turn) * expand_dims(g[1], -1);
        return {exact_matmul(exact_matmul(transposed(y[0]), inner), y[0])};
      });
}

Values real_eigen(Value a) {
  if (a.size() == 0) return {reshape(a, without_axis(a.shape(), -1)), a};
  const Values found =
      for_each_matrix({transposed(a)}, {{a.size(-1)}, matrix_shape(a)}, solve_general_eigen);
  return {found[0], transposed(found[1])};
}

Values singular_factors(Value a) {
  const Shape square{a.size(-2), a.size(-2)};
  if (a.size() == 0)
    return {reshape(a, joined(batch_of(a), square)), reshape(a, without_axis(a.shape(), -1)), a};
  return with_joint_gradient(
      for_each_matrix({a}, {square, {a.size(-2)}, matrix_shape(a)}, solve_singular), {a},
      [](const Values& /*inputs*/, const Values& y, const Values& g) -> Values {
        const Value by_row = expand_dims(y[1], -1);
        const Value by_column = expand_dims(y[1], -2);
        const Value left = exact_matmul(transposed(y[0]), g[0]);
        const Value right = exact_matmul(y[2], transposed(g[2]));
        const Value turn =
            (left - transposed(left)) * by_column + (right - transposed(right)) * by_row;
        const Value gap = ir::square(by_column) - ir::square(by_row);
        const Value inner = select(gap, turn / select(gap, gap, 1), 0) +
                            identity_like(left) * expand_dims(g[1], -1);
        const Value outside =
            (g[2] - exact_matmul(transposed(right), y[2])) / select(by_row, by_row, 1);
        return {exact_matmul(y[0], exact_matmul(inner, y[2]) + outside)};
      });
}

Values lq_factors(Value a) {
  const Shape square{a.size(-2), a.size(-2)};
  if (a.size() == 0) return {a, reshape(a, joined(batch_of(a), square))};
  const Values found = for_each_matrix({a}, {matrix_shape(a), square}, solve_lq);
  return with_joint_gradient(
      {found[0], triangle(found[1], true)}, {a},
      [](const Values& /*inputs*/, const Values& y, const Values& g) -> Values {
        const Value upper = transposed(y[1]);
        const Value inner =
            mirrored(exact_matmul(upper, g[1]) - exact_matmul(g[0], transposed(y[0])));
        return {solve_triangular(upper, g[0] + exact_matmul(inner, y[0]), false)};
      });
}

}  // namespace mxrt::ops

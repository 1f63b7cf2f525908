// mx.np.linalg, over the factorizations of the classic operators.

#include <algorithm>
#include <cmath>

#include "ops/linalg/matrix.h"
#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

Value precise(Value x) { return cast(x, DType::kFloat64); }
DType real_dtype(DType dtype) { return is_float(dtype) ? dtype : DType::kFloat64; }

Value square_matrices(Value a) {
  expect_square("a", precise(a));
  return precise(a);
}

Values solution(const Values& x) {
  const Value inverted = inverse(square_matrices(x[0]));
  if (x[1].rank() + 1 != inverted.rank()) return {exact_matmul(inverted, precise(x[1]))};
  return {squeeze(exact_matmul(inverted, expand_dims(precise(x[1]), -1)), {-1})};
}

/// u, s and v of any shape of matrix.
Values singular(Value a) {
  expect_rank("a", a.shape(), 2);
  if (a.size(-2) <= a.size(-1)) return singular_factors(precise(a));
  const Values turned = singular_factors(transposed(precise(a)));
  return {transposed(turned[2]), turned[1], transposed(turned[0])};
}

struct PseudoInverse final : Promoting {
  explicit PseudoInverse(bool takes_number) : takes_number(takes_number) {}
  bool takes_number;
  double rcond = 1e-15;

  void declare(Declaration& d) override {
    if (takes_number)
      d.attribute("rcond", &rcond, "Singular values up to this share of the largest count as 0.");
    d.hint("hermitian");
    operands(d, takes_number ? "A" : "A rcond");
  }
  bool stands_apart(size_t input) const override { return input == 1; }
  DType result_dtype(DType common) const override { return real_dtype(common); }
  Values compute(const Call& in, const Values& x) const override {
    const Values f = singular(x[0]);
    if (x[0].size() == 0) return {transposed(x[0])};
    const Value share = takes_number ? constant(in.graph(), rcond, DType::kFloat64) : precise(x[1]);
    const Value counts = greater(f[1], expand_dims(share, -1) * slice_at(f[1], -1, 0));
    const Value scales = select(counts, 1 / select(counts, f[1], 1), 0);
    return {exact_matmul(transposed(f[2]) * expand_dims(scales, -2), transposed(f[0]))};
  }
};

struct SymmetricEigen final : Promoting {
  explicit SymmetricEigen(bool with_vectors) : with_vectors(with_vectors) {}
  bool with_vectors;
  std::string half = "L";

  void declare(Declaration& d) override {
    d.attribute("UPLO", &half, "The triangle to read.", Need::kOptional, "L|U");
    operands(d, "A");
    if (with_vectors) d.outputs(2);
  }
  DType result_dtype(DType common) const override { return real_dtype(common); }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Value a = square_matrices(x[0]);
    const Values found = symmetric_eigen(half == "L" ? a : transposed(a));
    return with_vectors ? Values{found[1], transposed(found[0])} : Values{found[1]};
  }
};

Values eigen(const Values& x) { return real_eigen(square_matrices(x[0])); }

Values orthogonal_factors(const Values& x) {
  expect_rank("a", x[0].shape(), 2);
  const Value a = precise(x[0]);
  const int64_t count = std::min(a.size(-2), a.size(-1));
  const Values turned = lq_factors(transposed(slice_axis(a, -1, 0, count)));
  const Value rest = exact_matmul(turned[0], slice_axis(a, -1, count, a.size(-1)));
  return {transposed(turned[0]), concat({transposed(turned[1]), rest}, -1)};
}

/// 2.0 leaves the tolerance to a second input, or takes NumPy's.
Values matrix_rank(const Values& x) {
  const Value values = singular(x[0])[1];
  const double epsilon = x[0].dtype() == DType::kFloat32 ? 0x1p-23 : 0x1p-52;
  const double size = std::max(length_of(x[0], -2), length_of(x[0], -1));
  const Value least =
      x.size() > 1 ? expand_dims(precise(x[1]), -1) : slice_at(values, -1, 0) * (size * epsilon);
  return {squeeze(sum(greater(values, least), {-1}), {-1})};
}

struct TensorInverse final : Promoting {
  int64_t leading = 2;

  void declare(Declaration& d) override {
    d.attribute("ind", &leading, "How many of the first axes are the rows.");
    operands(d, "a");
  }
  DType result_dtype(DType common) const override { return real_dtype(common); }
  Values compute(const Call& /*in*/, const Values& x) const override {
    expect_positive("ind", leading);
    const int64_t cut = std::min(leading, x[0].rank());
    const Shape rows = sizes(x[0].shape(), 0, cut);
    const Shape columns = sizes(x[0].shape(), cut, x[0].rank());
    const Value matrix = reshape(x[0], {element_count(rows), element_count(columns)});
    return {reshape(inverse(square_matrices(matrix)), joined(columns, rows))};
  }
};

struct TensorSolve final : Promoting {
  std::optional<Ints> axes;

  void declare(Declaration& d) override {
    d.attribute("a_axes", &axes, "Axes of a to move to the end first.");
    operands(d, "a b");
  }
  DType result_dtype(DType common) const override { return real_dtype(common); }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Ints last = chosen_axes(axes.value_or(Ints()), x[0].rank());
    const Value a = transpose(x[0], joined(other_axes(last, x[0].rank()), last));
    const Shape unknown = sizes(a.shape(), x[1].rank() < a.rank() ? x[1].rank() : 0, a.rank());
    const Value matrix = reshape(a, {x[1].size(), element_count(unknown)});
    return {reshape(solution({matrix, flat(x[1])})[0], unknown)};
  }
};

struct Norm final : Promoting {
  // As 1.9.1 saves them. Any other flag leaves it to `order`.
  static constexpr int64_t kOfAll = -2;
  static constexpr int64_t kFrobenius = 1;
  static constexpr int64_t kNuclear = 2;
  double order = 2;
  std::optional<Ints> axis;
  bool keepdims = false;
  int64_t flag = -1;

  void declare(Declaration& d) override {
    d.attribute("ord", &order, "The order, as in NumPy.");
    d.attribute("axis", &axis, "The axis of the vectors, or the two of the matrices.");
    d.attribute("keepdims", &keepdims, "Keep those axes, with size 1.");
    d.attribute("flag", &flag, "-2 or 1 for the Euclidean length, and 2 for the nuclear norm.");
    operands(d, "data");
  }
  DType result_dtype(DType common) const override { return fractional(common); }

  static Value extreme(Value x, int64_t axis, double order) {
    return reduce(order > 0 ? Reducer::kMax : Reducer::kMin, x, {axis});
  }
  Value of_vectors(Value x, int64_t along) const {
    if (std::isinf(order)) return extreme(abs(x), along, order);
    if (order == 0 || order == 1) return sum(order == 0 ? not_equal(x, 0) : abs(x), {along});
    return power(sum(power(abs(x), order), {along}), 1 / order);
  }
  Value of_matrices(Value x, const Ints& axes) const {
    if (flag != kNuclear && std::abs(order) != 2) {
      require(std::isinf(order) || std::abs(order) == 1, "matrices have no norm of order ", order);
      const size_t summed = std::isinf(order) ? 1 : 0;
      return extreme(sum(abs(x), {axes[summed]}), axes[1 - summed], order);
    }
    const Value values = singular(transpose(x, joined(other_axes(axes, x.rank()), axes)))[1];
    return reshape(flag == kNuclear ? sum(values, {-1}) : extreme(values, -1, order),
                   sum(x, axes).shape());
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Value a = precise(x[0]);
    const bool of_last_two = !axis && a.rank() > 2 && flag != kOfAll;
    const Ints axes = chosen_axes(of_last_two ? Ints{-2, -1} : axis, a.rank());
    Value norm;
    if (flag == kOfAll || flag == kFrobenius ||
        (axes.size() == 1 && order == 2 && flag != kNuclear)) {
      norm = sqrt(sum(square(a), axes));
    } else {
      require(axes.size() == 2 || (axes.size() == 1 && flag != kNuclear),
              "this norm cannot be taken over ", axes.size(), " axes");
      norm = axes.size() == 1 ? of_vectors(a, axes[0]) : of_matrices(a, axes);
    }
    return {keepdims ? norm : squeeze(norm, axes)};
  }
};

const Family kFamily([] {
  define("_npi_solve", "The x of A x = B.", Formula("A B", solution, real_dtype));
  define("_npi_svd", "u, s and v, for which A = u diag(s) v.",
         Formula("A", [](const Values& x) { return singular(x[0]); }, real_dtype, 3));
  define("_npi_pinv", "The pseudo-inverse.", PseudoInverse(false));
  define("_npi_pinv_scalar_rcond", "The pseudo-inverse.", PseudoInverse(true));
  define("_npi_eigh", "The eigenvalues and vectors of a symmetric matrix.", SymmetricEigen(true));
  define("_npi_eigvalsh", "The eigenvalues of a symmetric matrix.", SymmetricEigen(false));
  define("_npi_eig", "The eigenvalues and vectors, which must be real.",
         Formula("A", eigen, real_dtype, 2));
  define("_npi_eigvals", "The eigenvalues, which must be real.",
         Formula("A", [](const Values& x) -> Values { return {eigen(x)[0]}; }, real_dtype));
  define("_npi_qr", "The q with orthonormal columns and the upper r of A = q r.",
         Formula("A", orthogonal_factors, real_dtype, 2));
  const Formula::Typer whole = [](DType /*common*/) { return DType::kInt64; };
  define("_npi_matrix_rank", "How many singular values exceed tol.",
         Formula("M tol", matrix_rank, whole));
  define("_npi_matrix_rank_none_tol", "How many singular values are more than rounding.",
         Formula("M", matrix_rank, whole));
  define<TensorInverse>("_npi_tensorinv", "The inverse for tensordot.");
  define<TensorSolve>("_npi_tensorsolve", "The x of tensordot(a, x) = b.");
  define<Norm>("_npi_norm", "A norm of vectors or of matrices.");
});

}  // namespace
}  // namespace mxrt::ops

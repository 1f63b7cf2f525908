// The products, solvers and factorizations of mx.nd.linalg.

#include "ops/linalg/matrix.h"

namespace mxrt::ops {
namespace {

Value scaled(Value x, double factor) { return factor == 1 ? x : x * factor; }
Value precise(Value x) { return cast(x, DType::kFloat64); }

void declare_alpha(Declaration& d, double& alpha) {
  d.attribute("alpha", &alpha, "Multiplies the product.");
}
void declare_lower(Declaration& d, bool& lower) {
  d.attribute("lower", &lower, "The triangular matrix is lower, rather than upper.");
}

struct GeneralProduct final : Operator {
  explicit GeneralProduct(bool adds) : adds(adds) {}
  bool adds;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
  int64_t axis = -2;

  void declare(Declaration& d) override {
    d.attribute("transpose_a", &transpose_a, "Transpose A first.");
    d.attribute("transpose_b", &transpose_b, "Transpose B first.");
    declare_alpha(d, alpha);
    if (adds) d.attribute("beta", &beta, "Multiplies C.");
    d.attribute("axis", &axis, "The axis of the rows. The columns are the last.");
    d.input("A");
    d.input("B");
    if (adds) d.input("C");
  }
  Values lower(Call& in) const override {
    expect_matrices("A", in[0]);
    expect_axes("B", in[1].shape(), in[0].rank());
    require(normalize_axis(axis, in[0].rank()) < in[0].rank() - 1,
            "axis must not be the last one, but is ", axis);
    const auto operand = [&](Value x, bool flipped) {
      return flipped ? transposed(swap_axes(x, axis, -2)) : swap_axes(x, axis, -2);
    };
    const Value a = operand(in[0], transpose_a);
    const Value b = operand(in[1], transpose_b);
    require(batch_of(a) == batch_of(b) && a.size(-1) == b.size(-2), "A ", in[0].shape(),
            " with transpose_a=", transpose_a, " and B ", in[1].shape(),
            " with transpose_b=", transpose_b,
            " must have one batch, and A as many columns as B has rows");
    const Value product = scaled(swap_axes(matmul(a, b), axis, -2), alpha);
    if (!adds) return {product};
    expect_shape("C", in[2], product.shape(), "the product");
    return {product + scaled(in[2], beta)};
  }
};

struct Gram final : Operator {
  bool flipped = false;
  double alpha = 1;

  void declare(Declaration& d) override {
    d.attribute("transpose", &flipped, "Put the transposed A on the left.");
    declare_alpha(d, alpha);
    d.input("A");
  }
  Values lower(Call& in) const override {
    expect_matrices("A", in[0]);
    const Value a = flipped ? transposed(in[0]) : in[0];
    return {scaled(exact_matmul(a, transposed(a)), alpha)};
  }
};

struct Triangular final : Operator {
  explicit Triangular(bool solves) : solves(solves) {}
  bool solves;
  bool flipped = false;
  bool rightside = false;
  bool is_lower = true;
  double alpha = 1;

  void declare(Declaration& d) override {
    d.attribute("transpose", &flipped, "Transpose A first.");
    d.attribute("rightside", &rightside, "A stands on the right.");
    declare_lower(d, is_lower);
    declare_alpha(d, alpha);
    d.input("A");
    d.input("B");
  }
  Values lower(Call& in) const override {
    expect_square("A", in[0]);
    expect_matrices("B", in[1]);
    // Transposing the whole equation brings A to the left.
    const Value b = rightside ? transposed(in[1]) : in[1];
    const bool turned = flipped != rightside;
    const Value a = turned ? transposed(in[0]) : in[0];
    require(batch_of(a) == batch_of(b) && a.size(-1) == b.size(-2), "A ", in[0].shape(),
            " does not fit on the ", rightside ? "right" : "left", " of B ", in[1].shape());
    const Value y = solves ? solve_triangular(precise(a), precise(b), is_lower != turned)
                           : exact_matmul(triangle(a, is_lower != turned), b);
    return {cast(scaled(rightside ? transposed(y) : y, alpha), b.dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.back(), &shapes.outputs.front()});
    if (PartialShape a = shapes.inputs[1]; a && a->size() >= 2) {
      const size_t last = a->size() - 1;
      (*a)[rightside ? last - 1 : last] = (*a)[rightside ? last : last - 1];
      merge(shapes.inputs[0], a);
    }
  }
};

struct Cholesky final : ShapePreserving {
  explicit Cholesky(bool inverts) : inverts(inverts) {}
  bool inverts;
  bool is_lower = true;

  void declare(Declaration& d) override {
    declare_lower(d, is_lower);
    d.input("A");
  }
  Values lower(Call& in) const override {
    expect_square("A", in[0]);
    const Value a = precise(is_lower ? in[0] : transposed(in[0]));
    if (!inverts) return {cast(is_lower ? cholesky(a) : transposed(cholesky(a)), in[0].dtype())};
    const Value root = solve_triangular(a, identity_like(a), true);
    return {cast(exact_matmul(transposed(root), root), in[0].dtype())};
  }
};

/// A function of one matrix, without attributes.
struct OfMatrix final : Operator {
  using Fn = Values (*)(Value);

  OfMatrix(Fn fn, int64_t results) : fn(fn), results(results) {}
  Fn fn;
  int64_t results;

  void declare(Declaration& d) override {
    d.input("A");
    if (results > 0) d.outputs(results);
  }
  Values lower(Call& in) const override {
    expect_matrices("A", in[0]);
    if (fn != lq_factors) expect_square("A", in[0]);
    require(in[0].size(-2) <= in[0].size(-1), "A has shape ", in[0].shape(),
            ", but must not have more rows than columns");
    Values outputs = fn(precise(in[0]));
    for (Value& output : outputs) output = cast(output, in[0].dtype());
    return outputs;
  }
};

struct KhatriRao final : Operator {
  int64_t count = 1;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.inputs("arg", count);
  }
  Values lower(Call& in) const override {
    Value product;
    for (const Value factor : in.inputs()) {
      expect_axes("an input", factor.shape(), 2);
      expect_shape("an input", factor, {factor.size(0), in[0].size(1)}, "the first");
      product = product ? reshape(expand_dims(product, 1) * factor,
                                  {product.size(0) * factor.size(0), factor.size(1)})
                        : factor;
    }
    return {product};
  }
};

const Family kFamily([] {
  define("_linalg_gemm linalg_gemm", "alpha A B + beta C.", GeneralProduct(true));
  define("_linalg_gemm2 linalg_gemm2", "alpha A B.", GeneralProduct(false));
  define<Gram>("_linalg_syrk linalg_syrk", "alpha times A times its transpose.");
  define("_linalg_trmm linalg_trmm", "alpha A B, for a triangular A.", Triangular(false));
  define("_linalg_trsm linalg_trsm", "The X of A X = alpha B, for a triangular A.",
         Triangular(true));
  define("_linalg_potrf linalg_potrf", "The Cholesky factor of a positive definite matrix.",
         Cholesky(false));
  define("_linalg_potri linalg_potri", "The inverse of the matrix whose Cholesky factor is A.",
         Cholesky(true));
  define("_linalg_inverse linalg_inverse", "The inverse.",
         OfMatrix([](Value a) { return Values{inverse(a)}; }, 0));
  define("_linalg_det linalg_det", "The determinant.",
         OfMatrix([](Value a) { return Values{determinant(a)}; }, 1));
  define("_linalg_slogdet linalg_slogdet",
         "The sign of the determinant, and the logarithm of its magnitude.",
         OfMatrix(log_determinant, 2));
  define("_linalg_syevd", "The eigenvectors of a symmetric matrix as rows, and the eigenvalues.",
         OfMatrix(symmetric_eigen, 2));
  define("_linalg_gelqf linalg_gelqf", "The Q with orthonormal rows and the lower L of A = L Q.",
         OfMatrix(lq_factors, 2));
  define<KhatriRao>("khatri_rao", "The Kronecker product of the inputs, column by column.");
});

}  // namespace
}  // namespace mxrt::ops

// Operators that map each element of one array.

#include <numbers>

#include "ir/special.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Unary final : ShapePreserving {
  explicit Unary(Value (*fn)(Value)) : fn(fn) {}
  Value (*fn)(Value);

  void declare(Declaration& d) override { d.input("data"); }
  Values lower(Call& in) const override { return {fn(in[0])}; }
};

struct CastOp final : ShapePreserving {
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("dtype", &dtype, "The dtype of the result.", kRequired);
    d.input("data");
    d.output("output", dtype);
  }
  Values lower(Call& in) const override { return {cast(in[0], dtype)}; }
};

struct Clip final : ShapePreserving {
  Scalar a_min, a_max;

  void declare(Declaration& d) override {
    d.attribute("a_min", &a_min, "The lower bound.", kRequired);
    d.attribute("a_max", &a_max, "The upper bound.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value x = as_real(in[0]);
    const Value y = clamp(x, in.scalar(a_min, x.dtype()), in.scalar(a_max, x.dtype()));
    const DType dtype = in[0].dtype();
    if (is_float(dtype)) return {cast(y, dtype)};
    // The bounds may lie outside an integer type, and its values outside float64's exact range.
    return {select(cast(equal(x, y), dtype), in[0], cast(y, dtype))};
  }
};

struct HardSigmoid final : ShapePreserving {
  double alpha = 0.2;
  double beta = 0.5;

  void declare(Declaration& d) override {
    d.attribute("alpha", &alpha, "The slope.");
    d.attribute("beta", &beta, "The value at 0.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    // With the bounds on the left, the gradient at the kinks is 0.
    return {cast(minimum(1, maximum(0, as_real(in[0]) * alpha + beta)), in[0].dtype())};
  }
};

struct SmoothL1 final : ShapePreserving {
  double sigma = 1;

  void declare(Declaration& d) override {
    d.attribute("scalar", &sigma, "The loss is quadratic where |x| is below 1 / scalar^2.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value x = as_real(in[0]);
    const double knee = 1 / (sigma * sigma);
    const Value y = select(greater(abs(x), knee), abs(x) - knee / 2, square(x) * (0.5 / knee));
    return {cast(y, in[0].dtype())};
  }
};

struct Quadratic final : ShapePreserving {
  Scalar a, b, c;

  void declare(Declaration& d) override {
    d.attribute("a", &a, "Multiplies the square.");
    d.attribute("b", &b, "Multiplies data.");
    d.attribute("c", &c, "The constant.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value x = as_real(in[0]);
    const auto number = [&](Scalar scalar) { return in.scalar(scalar, x.dtype()); };
    return {cast((number(a) * x + number(b)) * x + number(c), in[0].dtype())};
  }
};

struct GradientMultiplier final : ShapePreserving {
  Scalar scalar{1};

  void declare(Declaration& d) override {
    d.attribute("scalar", &scalar, "Multiplies the gradient.");
    d.hint("is_int");
    d.input("data");
  }
  Values lower(Call& in) const override {
    return {with_gradient(
        in[0], {in[0], in.scalar(scalar, in[0].dtype())},
        [](const Values& inputs, Value /*y*/, Value g) -> Values { return {g * inputs[1]}; })};
  }
};

struct CopyWithShapeOf final : Operator {
  void declare(Declaration& d) override {
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    expect_shape("lhs", in[0], in[1].shape(), "rhs");
    return {in[0]};
  }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

/// The step function, with the gradient of a copy.
template <Value (*kSteps)(Value)>
Value straight_through(Value x) {
  return with_gradient(
      kSteps(x), {x}, [](const Values& /*inputs*/, Value /*y*/, Value g) -> Values { return {g}; });
}

/// Computes a formula of several steps in a real type, and rounds once.
template <Value (*kFormula)(Value)>
Value in_reals(Value x) {
  return cast(kFormula(as_real(x)), x.dtype());
}

/// As in 1.9.1, a NaN passes into the gradient too.
Value rectified(Value x) {
  return with_gradient(relu(x), {x}, [](const Values& /*inputs*/, Value y, Value g) -> Values {
    return {select(is_nan(y), y, keep_where_positive(g, y))};
  });
}

Value reciprocal(Value x) { return 1 / x; }
Value reciprocal_sqrt(Value x) { return 1 / sqrt(x); }
Value reciprocal_cbrt(Value x) { return 1 / cbrt(x); }
Value degrees(Value x) { return x * (180 / std::numbers::pi); }
Value radians(Value x) { return x * (std::numbers::pi / 180); }
Value round_half_down(Value x) {
  const Value below = floor(x);
  return below + greater(x - below, 0.5);
}

const Family kFamily([] {
  define<CastOp>("Cast cast", "Converts to another dtype.");
  define("_copy identity _copyto _CrossDeviceCopy", "A copy.", Unary([](Value x) { return x; }));
  define("BlockGrad stop_gradient", "A copy through which no gradient flows.",
         Unary(stop_gradient));
  define("zeros_like", "Zeros of the same shape and dtype.",
         Unary([](Value x) { return full_like(x, 0); }));
  define("ones_like", "Ones of the same shape and dtype.",
         Unary([](Value x) { return full_like(x, 1); }));
  define("negative", "The negation.", Unary(negative));
  define("relu", "The larger of x and 0.", Unary(rectified));
  define("exp", "e to the power x.", Unary(exp));
  define("tanh", "The hyperbolic tangent.", Unary(tanh));
  define("abs", "The magnitude.", Unary(abs));
  define("sign", "-1, 0 or 1, by the sign.", Unary(sign));
  define("square", "x times x.", Unary(square));
  define("floor", "Rounds down.", Unary(floor));
  define("ceil", "Rounds up.", Unary(ceil));
  define("trunc", "Rounds toward zero.", Unary(trunc));
  define("fix", "Rounds toward zero.", Unary(trunc));
  define("round", "Rounds to the nearest whole number; halves go away from zero.", Unary(round));
  define("rint", "Rounds to the nearest whole number; halves go down.", Unary(round_half_down));
  define("sqrt", "The square root.", Unary(sqrt));
  define("cbrt", "The cube root.", Unary(cbrt));
  define("reciprocal", "1 / x.", Unary(in_reals<reciprocal>));
  define("rsqrt", "1 / sqrt(x).", Unary(in_reals<reciprocal_sqrt>));
  define("rcbrt", "1 / cbrt(x).", Unary(in_reals<reciprocal_cbrt>));
  define("expm1", "exp(x) - 1, accurate near 0.", Unary(expm1));
  define("log", "The natural logarithm.", Unary(log));
  define("log1p", "log(1 + x), accurate near 0.", Unary(log1p));
  define("log2", "The logarithm to base 2.", Unary(log2));
  define("log10", "The logarithm to base 10.", Unary(log10));
  define("sin", "The sine.", Unary(sin));
  define("arcsin", "The inverse sine.", Unary(arcsin));
  define("sinh", "The hyperbolic sine.", Unary(sinh));
  define("arcsinh", "The inverse hyperbolic sine.", Unary(arcsinh));
  define("cos", "The cosine.", Unary(cos));
  define("arccos", "The inverse cosine.", Unary(arccos));
  define("cosh", "The hyperbolic cosine.", Unary(cosh));
  define("arccosh", "The inverse hyperbolic cosine.", Unary(arccosh));
  define("tan", "The tangent.", Unary(tan));
  define("arctan", "The inverse tangent.", Unary(arctan));
  define("arctanh", "The inverse hyperbolic tangent.", Unary(arctanh));
  define("degrees", "Converts radians to degrees.", Unary(in_reals<degrees>));
  define("radians", "Converts degrees to radians.", Unary(in_reals<radians>));
  define("erf", "The error function.", Unary(erf));
  define("erfinv", "The inverse of the error function.", Unary(in_reals<erfinv>));
  define("gamma", "The gamma function.", Unary(tgamma));
  define("gammaln", "The logarithm of the gamma function's magnitude.", Unary(lgamma));
  define("sigmoid", "1 / (1 + exp(-x)).", Unary(sigmoid));
  define("softsign", "x / (1 + |x|).", Unary(in_reals<softsign>));
  define("logical_not", "1 where x is zero, else 0.", Unary([](Value x) { return equal(x, 0); }));
  define("_contrib_round_ste", "round, with the gradient of a copy.",
         Unary(straight_through<round>));
  define("_contrib_sign_ste", "sign, with the gradient of a copy.", Unary(straight_through<sign>));
  define<GradientMultiplier>("_contrib_gradientmultiplier", "A copy that scales the gradient.");
  define<CopyWithShapeOf>("_identity_with_attr_like_rhs",
                          "A copy of lhs, which inference gives the shape and dtype of rhs.");
  define<Quadratic>("_contrib_quadratic", "a x^2 + b x + c.");
  define<Clip>("clip", "Limits each element to a range.");
  define<HardSigmoid>("hard_sigmoid", "alpha * x + beta, limited to [0, 1].");
  define<SmoothL1>("smooth_l1", "A loss that is quadratic near 0 and linear beyond.");
});

}  // namespace
}  // namespace mxrt::ops

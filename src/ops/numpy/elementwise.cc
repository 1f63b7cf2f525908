// Tests, rounding and choices, element by element.

#include <array>
#include <cfloat>
#include <cmath>

#include "ir/special.h"
#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Value (*kTest)(Value)>
Formula test_of() {
  return {"x", [](const Values& x) -> Values { return {kTest(as_real(x[0]))}; },
          [](DType /*common*/) { return DType::kBool; }};
}

Value is_zero(Value x) { return equal(x, 0); }
Value is_infinite(Value x) { return equal(abs(x), kInfinity); }
Value is_finite(Value x) { return less(abs(x), kInfinity); }
Value is_highest(Value x) { return equal(x, kInfinity); }
Value is_lowest(Value x) { return equal(x, -kInfinity); }

DType signed_dtype(DType dtype) { return dtype == DType::kBool ? DType::kInt64 : dtype; }

Values inverted(const Values& x) {
  return {x[0].dtype() == DType::kBool ? is_zero(x[0])
                                       : -1 - cast(whole_numbers(x[0]), DType::kInt64)};
}

struct Around final : Promoting {
  int64_t decimals = 0;

  void declare(Declaration& d) override {
    d.attribute("decimals", &decimals, "The places after the point to keep.");
    operands(d, "x");
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    if (!is_float(x[0].dtype()) && decimals >= 0) return x;
    const double unit = std::pow(10, std::abs(static_cast<double>(decimals)));
    const Value y = decimals < 0 ? as_real(x[0]) / unit : as_real(x[0]) * unit;
    const Value even = select(equal(abs(y - trunc(y)), 0.5), round(y * 0.5) * 2, round(y));
    return {decimals < 0 ? even * unit : even / unit};
  }
};

struct NanToNum final : Promoting {
  double nan = 0;
  std::optional<double> posinf, neginf;

  void declare(Declaration& d) override {
    d.hint("copy");
    d.attribute("nan", &nan, "What replaces NaN.");
    d.attribute("posinf", &posinf, "What replaces infinity; by default the largest number.");
    d.attribute("neginf", &neginf, "The same for negative infinity.");
    operands(d, "data");
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Value a = x[0];
    if (!is_float(a.dtype())) return x;
    const std::map<DType, double> limits{{DType::kFloat16, 65504},
                                         {DType::kBfloat16, 0x1.fep127},
                                         {DType::kFloat32, FLT_MAX},
                                         {DType::kFloat64, DBL_MAX}};
    const double most = limits.at(a.dtype());
    const Value bounded = select(is_lowest(a), neginf.value_or(-most), a);
    return {select(is_nan(a), nan, select(is_highest(a), posinf.value_or(most), bounded))};
  }
};

struct Where final : Promoting {
  Where(bool number_first, bool number_second) : is_number{number_first, number_second} {}
  std::array<bool, 2> is_number;
  std::array<Scalar, 2> numbers{};

  void declare(Declaration& d) override {
    operands(d, "condition");
    for (size_t side = 0; side < 2; ++side) {
      const char* name = side == 0 ? "x" : "y";
      if (!is_number[side]) {
        operands(d, name);
      } else {
        d.attribute(is_number[1 - side] ? name : "scalar", &numbers[side], "One of the choices.");
      }
    }
  }
  bool stands_apart(size_t input) const override { return input == 0; }
  Values compute(const Call& in, const Values& x) const override {
    const DType dtype = x.size() > 1 ? x[1].dtype() : DType::kFloat32;
    return {select(cast(not_equal(x[0], 0), dtype),
                   is_number[0] ? in.scalar(numbers[0], dtype) : x[1],
                   is_number[1] ? in.scalar(numbers[1], dtype) : x.back())};
  }
};

struct FullLike final : Promoting {
  Scalar fill_value;
  std::optional<DType> dtype;

  void declare(Declaration& d) override {
    d.attribute("fill_value", &fill_value, "The number in every element.", kRequired);
    d.hint("ctx");
    d.attribute("dtype", &dtype, "The dtype of the result; by default, that of a.");
    operands(d, "a");
  }
  DType result_dtype(DType common) const override { return dtype.value_or(common); }
  Values compute(const Call& in, const Values& x) const override {
    return {broadcast_to(in.scalar(fill_value, result_dtype(x[0].dtype())), x[0].shape())};
  }
};

struct ConstraintCheck final : Promoting {
  std::string message = "Constraint violated.";

  void declare(Declaration& d) override {
    d.attribute("msg", &message, "The text of the error.");
    operands(d, "input");
  }
  DType result_dtype(DType /*common*/) const override { return DType::kBool; }
  Values compute(const Call& /*in*/, const Values& x) const override {
    return {insisting(x[0], message)};
  }
};

Values polynomial(const Values& x) {
  expect_axes("p", x[0].shape(), 1);
  const Value point = widen(x[1]);
  Value total = full_like(point, 0);
  for (int64_t i = 0; i < x[0].size(); ++i)
    total = total * point + reshape(slice_at(widen(x[0]), 0, i), {});
  return {total};
}

const Family kFamily([] {
  define(
      "_npx_digamma digamma", "The derivative of gammaln.",
      Formula("data", [](const Values& x) { return Values{digamma(as_real(x[0]))}; }, fractional));
  define("_npi_logical_not", "True where x is zero.", test_of<is_zero>());
  define("_npi_isnan", "True where x is NaN.", test_of<is_nan>());
  define("_npi_isinf", "True where x is infinite.", test_of<is_infinite>());
  define("_npi_isfinite", "True where x is neither infinite nor NaN.", test_of<is_finite>());
  define("_npi_isposinf", "True where x is positive infinity.", test_of<is_highest>());
  define("_npi_isneginf", "True where x is negative infinity.", test_of<is_lowest>());
  define("_npi_bitwise_not", "Flips each bit.", Formula("x", inverted));
  define(
      "_npi_negative", "The negation; of booleans, as int64.",
      Formula(
          "x", [](const Values& x) -> Values { return {-cast(x[0], signed_dtype(x[0].dtype()))}; },
          signed_dtype));
  define("_np_copy", "A copy.", Formula("a", [](const Values& x) { return x; }));
  define("_npi_polyval", "The polynomial with coefficients p, highest first, at x.",
         Formula("p x", polynomial));
  define<Around>("_npi_around", "Rounds to some decimal places; halves go to the even side.");
  define<NanToNum>("_npi_nan_to_num", "Replaces NaN and infinities.");
  define("_npi_where", "x where the condition holds, and y elsewhere.", Where(false, false));
  define("_npi_where_lscalar", "The same with a number for x.", Where(true, false));
  define("_npi_where_rscalar", "The same with a number for y.", Where(false, true));
  define("_npi_where_scalar2", "The same with two numbers.", Where(true, true));
  define<FullLike>("_npi_full_like", "An array of the shape of a, filled with one number.");
  define<ConstraintCheck>("_npx_constraint_check", "True, or a ValueError if an element is false.");
});

}  // namespace
}  // namespace mxrt::ops

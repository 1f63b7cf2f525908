// Functions of two operands, with broadcasting and mixed dtypes.

#include <algorithm>
#include <numeric>

#include "ir/host.h"
#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

enum class Kind : uint8_t { kPlain, kQuotient, kComparison, kWhole };

struct Pairwise : Promoting {
  using Fn = Value (*)(Operand, Operand);
  Pairwise(Fn fn, Kind kind) : fn(fn), kind(kind) {}
  Fn fn;
  Kind kind;

  DType result_dtype(DType common) const override {
    if (kind == Kind::kComparison) return DType::kBool;
    return kind == Kind::kQuotient ? fractional(common) : common;
  }
  Value combine(Value a, Value b) const {
    if (kind == Kind::kWhole) a = whole_numbers(a);
    DType working = a.dtype() == DType::kBool ? DType::kInt8 : a.dtype();
    if (kind == Kind::kQuotient) working = fractional(working);
    return fn(cast(a, working), cast(b, working));
  }
};

struct OfArrays final : Pairwise {
  using Pairwise::Pairwise;

  void declare(Declaration& d) override { operands(d, "lhs rhs"); }
  Values compute(const Call& /*in*/, const Values& x) const override {
    return {combine(x[0], x[1])};
  }
};

struct WithNumber final : Pairwise {
  WithNumber(Fn fn, Kind kind, bool reversed) : Pairwise(fn, kind), reversed(reversed) {}
  bool reversed;
  Scalar scalar{1};
  bool is_int = true;

  void declare(Declaration& d) override {
    d.attribute("scalar", &scalar, "The other operand.");
    d.attribute("is_int", &is_int, "It was given as an integer.");
    operands(d, "data");
  }
  /// As in 1.9.1, arithmetic on integers truncates the number.
  DType working_for(DType dtype) const {
    if (is_float(dtype) || kind == Kind::kWhole) return dtype;
    if (kind == Kind::kQuotient) return DType::kFloat32;
    if (kind == Kind::kPlain && dtype != DType::kBool) return dtype;
    if (is_int) return DType::kInt64;
    return kind == Kind::kPlain ? DType::kFloat32 : DType::kFloat64;
  }
  DType result_dtype(DType common) const override {
    return Pairwise::result_dtype(working_for(common));
  }
  Values compute(const Call& in, const Values& x) const override {
    const Value data = cast(x[0], working_for(x[0].dtype()));
    const Value number = in.scalar(scalar, data.dtype());
    return {reversed ? combine(number, data) : combine(data, number)};
  }
};

Value copysign(Operand a, Operand b) {
  const Value negative = logical_or(less(b, 0), less(1 / b, 0));  // the second finds -0
  return select(negative, -abs(a.value), abs(a.value));
}

/// As in 1.9.1, that of integers has no gradient.
Value remainder(Operand a, Operand b) {
  return is_float(a.value.dtype()) ? mod(a, b) : stop_gradient(mod(a, b));
}

Value ldexp(Operand a, Operand b) { return as_real(a.value) * power(2, as_real(b.value)); }

/// The remainder is taken off first, so that the quotient agrees with it after rounding.
Value floor_divide(Operand a, Operand b) {
  const Value quotient = (a - mod(a, b)) / b;
  if (!is_float(quotient.dtype())) return stop_gradient(quotient);
  return stop_gradient(select(is_nan(quotient), floor(a / b), round(quotient)));
}

Value truncated_remainder(Operand a, Operand b) {
  const Value size = remainder(abs(a.value), abs(b.value));
  return select(less(a, 0), -size, size);
}

template <Pairwise::Fn kChoose>
Value skipping_nan(Operand a, Operand b) {
  if (!is_float(a.value.dtype())) return kChoose(a, b);
  return kChoose(select(is_nan(a.value), b, a), select(is_nan(b.value), a, b));
}

Value logaddexp(Operand a, Operand b) {
  const Value top = stop_gradient(maximum(widen(a.value), widen(b.value)));
  const Value shift = select(is_nan(top - top), 0, top);  // an infinity cannot be taken off
  return shift + log(exp(widen(a.value) - shift) + exp(widen(b.value) - shift));
}

uint64_t magnitude(int64_t n) { return n < 0 ? 0 - uint64_t(n) : uint64_t(n); }
uint64_t gcd_of(int64_t a, int64_t b) { return std::gcd(magnitude(a), magnitude(b)); }
uint64_t lcm_of(int64_t a, int64_t b) {
  return a == 0 ? 0 : magnitude(a) / gcd_of(a, b) * magnitude(b);
}
uint64_t shifted_left(int64_t a, int64_t b) { return uint64_t(b) < 64 ? uint64_t(a) << b : 0; }
uint64_t shifted_right(int64_t a, int64_t b) { return a >> std::min<uint64_t>(b, 63); }

template <uint64_t (*kFunction)(int64_t, int64_t)>
Value of_integers(Operand a, Operand b) {
  const Shape shape = broadcast_shapes(a.value.shape(), b.value.shape());
  const auto whole = [&](Value x) { return broadcast_to(cast(x, DType::kInt64), shape); };
  return on_host({whole(a.value), whole(b.value)}, DType::kInt64, {shape},
                 [](const HostArrays& in, const HostArrays& out) {
                   std::ranges::transform(in[0].as<int64_t>(), in[1].as<int64_t>(),
                                          out[0].as<uint64_t>().begin(), kFunction);
                 })[0];
}

void define_forms(std::string_view name, Pairwise::Fn fn, Kind kind, bool has_reversed = false) {
  const std::string doc = join_text("NumPy's ", name);
  define(join_text("_npi_", name), doc + ".", OfArrays(fn, kind));
  define(join_text("_npi_", name, "_scalar"), doc + ", with a number on the right.",
         WithNumber(fn, kind, false));
  if (!has_reversed) return;
  define(join_text("_npi_r", name, "_scalar"), doc + ", with a number on the left.",
         WithNumber(fn, kind, true));
}

const Family kFamily([] {
  define_forms("add", add, Kind::kPlain);
  define_forms("subtract", subtract, Kind::kPlain, true);
  define_forms("multiply", multiply, Kind::kPlain);
  define_forms("true_divide", divide, Kind::kQuotient, true);
  define_forms("mod", remainder, Kind::kPlain, true);
  define_forms("power", power, Kind::kPlain, true);
  define_forms("maximum", maximum, Kind::kPlain);
  define_forms("minimum", minimum, Kind::kPlain);
  define_forms("hypot", hypot, Kind::kQuotient);
  define_forms("arctan2", arctan2, Kind::kQuotient, true);
  define_forms("copysign", copysign, Kind::kPlain, true);
  define_forms("ldexp", ldexp, Kind::kPlain, true);
  define_forms("floor_divide", floor_divide, Kind::kPlain, true);
  define_forms("fmod", truncated_remainder, Kind::kPlain, true);
  define_forms("fmax", skipping_nan<maximum>, Kind::kPlain);
  define_forms("fmin", skipping_nan<minimum>, Kind::kPlain);
  define_forms("logaddexp", logaddexp, Kind::kQuotient);
  define_forms("gcd", of_integers<gcd_of>, Kind::kWhole);
  define_forms("lcm", of_integers<lcm_of>, Kind::kWhole);
  define_forms("bitwise_left_shift", of_integers<shifted_left>, Kind::kWhole, true);
  define_forms("bitwise_right_shift", of_integers<shifted_right>, Kind::kWhole, true);
  define_forms("logical_and", logical_and, Kind::kComparison);
  define_forms("logical_or", logical_or, Kind::kComparison);
  define_forms("logical_xor", logical_xor, Kind::kComparison);
  define_forms("bitwise_and", bitwise_and, Kind::kWhole);
  define_forms("bitwise_or", bitwise_or, Kind::kWhole);
  define_forms("bitwise_xor", bitwise_xor, Kind::kWhole);
  define_forms("equal", equal, Kind::kComparison);
  define_forms("not_equal", not_equal, Kind::kComparison);
  define_forms("less", less, Kind::kComparison);
  define_forms("less_equal", less_equal, Kind::kComparison);
  define_forms("greater", greater, Kind::kComparison);
  define_forms("greater_equal", greater_equal, Kind::kComparison);
});

}  // namespace
}  // namespace mxrt::ops

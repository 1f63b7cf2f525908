#include "ir/special.h"

#include <numbers>

namespace mxrt::ir {

using std::numbers::pi;

Value digamma(Value x) {
  if (is_half(x.dtype())) return cast(digamma(widen(x)), x.dtype());
  // Negative arguments are reflected. The recurrence then moves far enough right for the series.
  const Value reflected = less_equal(x, 0);
  const Value z = select(reflected, 1 - x, x);
  const int shift = x.dtype() == DType::kFloat64 ? 12 : 5;
  Value passed = 1 / z;
  for (int i = 1; i < shift; ++i) passed = passed + 1 / (z + i);
  const Value far = z + shift;
  const Value r = 1 / square(far);
  const Value series = r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))));
  const Value right = log(far) - 0.5 / far - series - passed;
  const Value angle = select(reflected, x - floor(x), 0.5) * pi;
  // The poles are +inf, as in 1.9.1.
  const Value turn = select(angle, pi / tan(angle), -std::numeric_limits<double>::infinity());
  return right - select(reflected, turn, 0);
}

Value erfinv(Value y) {
  constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;
  const Value target = abs(cast(y, DType::kFloat64));
  // Winitzki's approximation is within 0.2%, and each of Halley's steps triples the digits.
  constexpr double kShape = 0.147;
  const Value drop = log1p(-square(target));
  const Value middle = drop * 0.5 + 2 / (pi * kShape);
  Value x = sqrt(-drop / kShape / (sqrt(square(middle) - drop / kShape) + middle));
  for (int i = y.dtype() == DType::kFloat64 ? 2 : 1; i > 0; --i) {
    const Value excess = select(less(target, 0.5), erf(x) - target, (1 - target) - erfc(x));
    const Value step = excess * exp(square(x)) * kHalfRootPi;
    x = x - step / (x * step + 1);
  }
  x = select(equal(target, 1), std::numeric_limits<double>::infinity(), x);
  return with_gradient(cast(x, y.dtype()) * sign(y), {y},
                       [](const Values& /*inputs*/, Value result, Value g) -> Values {
                         return {g * exp(square(result)) * kHalfRootPi};
                       });
}

}  // namespace mxrt::ir

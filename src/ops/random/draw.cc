#include "ops/random/draw.h"

#include <numbers>
#include <random>

#include "ir/host.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

Value unit_uniform(Value like, const Shape& shape) {
  return random(like.graph(), shape, like.dtype());
}

/// 1 - u is exact, and never zero.
Value unit_exponential(Value like, const Shape& shape) {
  return 0 - log(1 - unit_uniform(like, shape));
}

/// By the Box-Muller transform.
Value unit_normal(Value like, const Shape& shape) {
  const Value radius = sqrt(unit_exponential(like, shape) * 2);
  return radius * cos(unit_uniform(like, shape) * (2 * std::numbers::pi));
}

/// By the rejection method of Marsaglia and Tsang (2000), for an alpha of at least 1. All trials
/// are made at once. Each succeeds 95% of the time, so one draw in 10^8 is left with the mode.
Value unit_gamma(Value alpha, const Shape& shape) {
  constexpr int64_t kTrials = 6;
  const Shape trials = joined({kTrials}, shape);
  const Value d = alpha - 1. / 3;
  const Value x = unit_normal(alpha, trials);
  const Value t = x / sqrt(d * 9);
  // 1 - v + log v for v = (1 + t)^3, without the cancellation that a large alpha would bring.
  const Value slack = (log1p(t) - t) * 3 - square(t) * (t + 3);
  const Value accepted = less(-unit_exponential(alpha, trials), square(x) * 0.5 + d * slack);
  const Value cubes = select(accepted, square(t + 1) * (t + 1), 0);
  Value first = constant(alpha.graph(), 1, alpha.dtype());
  for (int64_t i = kTrials - 1; i >= 0; --i) {
    const Value cube = reshape(slice_at(cubes, 0, i), shape);
    first = select(cube, cube, first);
  }
  return first * d;
}

/// From (means, a seed) to counts. The number of trials has no useful bound.
void count_events(const HostArrays& in, const HostArrays& out) {
  using Poisson = std::poisson_distribution<int64_t>;
  constexpr double kLargest = 0x1p60;  // beyond it, the spread is lost in rounding anyway
  std::mt19937_64 bits(in[1].as<int64_t>()[0]);
  Poisson poisson;
  double* count = out[0].as<double>().data();
  for (const double mean : in[0].as<double>()) {
    if (mean > 0 && mean < kLargest) {
      if (mean != poisson.mean()) poisson.param(Poisson::param_type(mean));
      *count++ = static_cast<double>(poisson(bits));
    } else {
      *count++ = mean < 0 ? kNotANumber : mean;
    }
  }
}

}  // namespace

Value draw_uniform(const Values& parameters, const Shape& shape) {
  return unit_uniform(parameters[0], shape) * (parameters[1] - parameters[0]) + parameters[0];
}

Value draw_normal(const Values& parameters, const Shape& shape) {
  return unit_normal(parameters[0], shape) * parameters[1] + parameters[0];
}

Value draw_exponential(const Values& parameters, const Shape& shape) {
  return unit_exponential(parameters[0], shape) / parameters[0];
}

Value draw_gamma(const Values& parameters, const Shape& shape) {
  const Value alpha = parameters[0];
  // Below 1, a draw for alpha + 1 is shrunk by u^(1 / alpha).
  const Value small = less(alpha, 1);
  const Value shrink = select(small, exp(-unit_exponential(alpha, shape) / alpha), 1);
  const Value drawn = unit_gamma(alpha + small, shape) * shrink * parameters[1];
  return select(less(alpha, 0), kNotANumber, drawn);
}

Value draw_poisson(const Values& parameters, const Shape& shape) {
  const Value means = broadcast_to(cast(parameters[0], DType::kFloat64), shape);
  const Value seed = random(means.graph(), {1}, DType::kInt64);
  return cast(on_host({means, seed}, DType::kFloat64, {shape}, count_events)[0],
              parameters[0].dtype());
}

Value draw_negative_binomial(const Values& parameters, const Shape& shape) {
  const Value odds = (1 - parameters[1]) / parameters[1];
  return draw_poisson({draw_gamma({parameters[0], odds}, shape)}, shape);
}

Value draw_generalized_negative_binomial(const Values& parameters, const Shape& shape) {
  const Value mean = parameters[0];
  const Value dispersion = parameters[1];
  const Value rate = draw_gamma({1 / dispersion, mean * dispersion}, shape);
  return draw_poisson({select(dispersion, rate, mean)}, shape);
}

}  // namespace mxrt::ops

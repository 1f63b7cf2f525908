#pragma once

// Random numbers by distribution. The parameters are float32 or float64, and broadcast to `shape`.

#include "ops/operator.h"

namespace mxrt::ops {

/// (low, high)
Value draw_uniform(const Values& parameters, const Shape& shape);
/// (mean, standard deviation)
Value draw_normal(const Values& parameters, const Shape& shape);
/// (rate)
Value draw_exponential(const Values& parameters, const Shape& shape);
/// (shape, scale)
Value draw_gamma(const Values& parameters, const Shape& shape);
/// (mean)
Value draw_poisson(const Values& parameters, const Shape& shape);
/// (successes, chance of a success)
Value draw_negative_binomial(const Values& parameters, const Shape& shape);
/// (mean, dispersion)
Value draw_generalized_negative_binomial(const Values& parameters, const Shape& shape);

}  // namespace mxrt::ops

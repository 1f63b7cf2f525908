// Probability densities and masses. Each function here gives the logarithm, from the sample and
// then the parameters.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// x log y, which is 0 where both are.
Value times_log(Value x, Value y) { return x * log(select(logical_or(x, y), y, 1)); }

/// As in 1.9.1, a sample outside the bounds gets the same density.
Value log_uniform(const Values& in) { return broadcast_to(-log(in[2] - in[1]), in[0].shape()); }

Value log_normal(const Values& in) {
  return square((in[0] - in[1]) / in[2]) * -0.5 - log(in[2]) - std::log(2 * std::numbers::pi) / 2;
}

Value log_exponential(const Values& in) { return log(in[1]) - in[1] * in[0]; }

Value log_gamma(const Values& in) {
  return in[1] * log(in[2]) + times_log(in[1] - 1, in[0]) - in[2] * in[0] - lgamma(in[1]);
}

Value log_poisson(const Values& in) {
  const Value count = stop_gradient(in[0]);
  return times_log(count, in[1]) - in[1] - lgamma(count + 1);
}

Value log_negative_binomial(const Values& in) {
  const Value count = stop_gradient(in[0]);
  return lgamma(count + in[1]) - lgamma(count + 1) - lgamma(in[1]) + in[1] * log(in[2]) +
         times_log(count, 1 - in[2]);
}

Value log_generalized_negative_binomial(const Values& in) {
  return log_negative_binomial({in[0], 1 / in[2], 1 / (in[1] * in[2] + 1)});
}

Value log_dirichlet(const Values& in) {
  return squeeze(sum(times_log(in[1] - 1, in[0]) - lgamma(in[1]), {-1}) + lgamma(sum(in[1], {-1})),
                 {-1});
}

struct Density final : Operator {
  using Fn = Value (*)(const Values&);

  Density(Fn fn, std::vector<std::string_view> parameters)
      : fn(fn), parameters(std::move(parameters)) {}
  Fn fn;
  std::vector<std::string_view> parameters;
  bool is_log = false;

  void declare(Declaration& d) override {
    d.attribute("is_log", &is_log, "Return the logarithm.");
    d.input("sample");
    for (const std::string_view name : parameters) d.input(name);
  }
  Values lower(Call& in) const override {
    const Shape& sample = in[0].shape();
    expect_float("sample", in[0].dtype());
    // The parameters have the sample's first axes, and for vectors its last one too.
    const int64_t tail = fn == log_dirichlet ? 1 : 0;
    expect_rank("sample", sample, tail);
    const int64_t end = in[0].rank() - tail;
    const int64_t leading = std::clamp<int64_t>(in[1].rank() - tail, 0, end);
    const Shape first = sizes(sample, 0, leading);
    const Shape last = sizes(sample, end, in[0].rank());
    Values operands{widen(in[0])};
    for (const std::string_view name : parameters) {
      const Value parameter = widen(in[operands.size()]);
      expect_shape(name, parameter, joined(first, last), "sample ", sample);
      operands.push_back(reshape(parameter, joined(joined(first, Shape(end - leading, 1)), last)));
    }
    return {cast(is_log ? fn(operands) : exp(fn(operands)), in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs[1], &shapes.inputs.back()});
  }
};

void define_density(std::string_view name, std::string_view what, const Density& density) {
  define(join_text("_random_pdf_", name, " random_pdf_", name),
         join_text(what, " The parameters go with the first axes of sample."), density);
}

const Family kFamily([] {
  define_density("uniform", "The uniform density.", {log_uniform, {"low", "high"}});
  define_density("normal", "The normal density.", {log_normal, {"mu", "sigma"}});
  define_density("exponential", "The exponential density.", {log_exponential, {"lam"}});
  define_density("gamma", "The gamma density; beta is the rate.", {log_gamma, {"alpha", "beta"}});
  define_density("poisson", "The Poisson mass.", {log_poisson, {"lam"}});
  define_density("negative_binomial", "The chance of so many failures before k successes.",
                 {log_negative_binomial, {"k", "p"}});
  define_density("generalized_negative_binomial",
                 "The negative binomial mass, by mean and dispersion.",
                 {log_generalized_negative_binomial, {"mu", "alpha"}});
  define_density("dirichlet", "The Dirichlet density of each vector on the last axis.",
                 {log_dirichlet, {"alpha"}});
});

}  // namespace
}  // namespace mxrt::ops

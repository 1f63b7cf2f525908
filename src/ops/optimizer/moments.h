#pragma once

#include "ops/optimizer/update.h"

namespace mxrt::ops {

/// A rule that keeps running means of the gradient and of its square.
struct Moments : Update {
  Scalar beta1{0.9};
  Scalar beta2{0.999};
  Scalar epsilon{1e-8};

  void declare_betas(Declaration& d) {
    d.attribute("beta1", &beta1, "The share of the past in the gradient's mean.");
    d.attribute("beta2", &beta2, "The share of the past in the gradient's size.");
  }
  void declare_moments(Declaration& d) {
    declare_betas(d);
    d.attribute("epsilon", &epsilon, "Added to the gradient's size, against division by zero.");
  }
  Names state_names() const override { return {"mean", "var"}; }

  void accumulate(Step& s, Value grad) const {
    s.states = {s.blend(s.states[0], grad, beta1), s.blend(s.states[1], square(grad), beta2)};
  }
  Value normalized(const Step& s, Value mean, Value var) const {
    return mean / (sqrt(var) + s(epsilon));
  }
};

/// Throws unless the steps are counted from 1.
inline void expect_step_numbers(const Update& update, const PerWeight& steps) {
  const bool one = update.form.arity == Arity::kOne;
  for (const Scalar step : one ? std::vector{steps.one} : steps.several) {
    require(step.number >= 1, one ? steps.singular : steps.plural, " counts from 1, but is ",
            step.number);
  }
}

}  // namespace mxrt::ops

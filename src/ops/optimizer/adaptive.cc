// Rules that divide by the size of past gradients.

#include "ops/optimizer/update.h"

namespace mxrt::ops {
namespace {

struct Adaptive : Update {
  explicit Adaptive(double epsilon) : epsilon{epsilon} {}
  Scalar epsilon;

  void declare_epsilon(Declaration& d) {
    d.attribute("epsilon", &epsilon, "Added under the root, against division by zero.");
  }
  Value root(const Step& s, Value energy) const { return sqrt(energy + s(epsilon)); }
};

struct AdaGrad final : Adaptive {
  AdaGrad() : Adaptive(1e-7) {}

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_epsilon(d);
    declare_decay(d);
    declare_conditioning(d);
  }
  Names state_names() const override { return {"history"}; }
  Value step(Step& s) const override {
    const Value grad = conditioned(s);
    s.states[0] = s.states[0] + square(grad);
    return s.weight - (grad / root(s, s.states[0]) + s.weight * s(wd)) * s(lr);
  }
};

struct GroupAdaGrad final : Adaptive {
  GroupAdaGrad() : Adaptive(1e-5) {}

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_conditioning(d);
    declare_epsilon(d);
  }
  Names state_names() const override { return {"history"}; }
  Shape state_shape(const Shape& weight) const override {
    require(weight.size() == 2, "weight must be a matrix, but has shape ", weight);
    return {weight[0], 1};
  }
  Value step(Step& s) const override {
    const Value grad = conditioned(s);
    // One bad element must not spoil its whole row.
    s.states[0] = s.states[0] + mean(select(is_finite(grad), square(grad), 0), {1});
    return s.weight - grad * s(lr) / root(s, s.states[0]);
  }
};

struct AdaDelta final : Adaptive {
  AdaDelta() : Adaptive(1e-5) {}
  Scalar rho{0.9};

  void declare_attributes(Declaration& d) override {
    d.attribute("rho", &rho, "The share of the past in both running means.");
    declare_epsilon(d);
    declare_decay(d);
    declare_conditioning(d);
  }
  Names state_names() const override { return {"grad_energy", "step_energy"}; }
  Value step(Step& s) const override {
    const Value grad = conditioned(s);
    s.states[0] = s.blend(s.states[0], square(grad), rho);
    const Value descent = root(s, s.states[1]) / root(s, s.states[0]) * grad;
    s.states[1] = s.blend(s.states[1], square(descent), rho);
    return s.weight - (descent + s.weight * s(wd));
  }
};

struct RmsProp final : Adaptive {
  explicit RmsProp(bool centered) : Adaptive(1e-8), centered(centered) {}
  bool centered;
  Scalar gamma1{0.95};
  Scalar gamma2{0.9};
  double clip_weights = -1;

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    d.attribute("gamma1", &gamma1, "The share of the past in the gradient's running means.");
    if (centered) d.attribute("gamma2", &gamma2, "How much of the last step is kept.");
    declare_epsilon(d);
    declare_decay(d);
    declare_conditioning(d);
    d.attribute("clip_weights", &clip_weights, "Unless negative, limits the new weight.");
  }
  Names state_names() const override { return centered ? Names{"n", "g", "delta"} : Names{"n"}; }
  Value step(Step& s) const override {
    const Value grad = decayed_then_clipped(s);
    Value spread = s.states[0] = s.blend(s.states[0], square(grad), gamma1);
    if (centered) {
      s.states[1] = s.blend(s.states[1], grad, gamma1);
      spread = spread - square(s.states[1]);
    }
    Value change = grad * -s(lr) / root(s, spread);
    if (centered) change = s.states[2] = s.states[2] * s(gamma2) + change;
    const Value weight = s.weight + change;
    return clip_weights < 0 ? weight : clamp(weight, -clip_weights, clip_weights);
  }
};

struct Ftrl final : Update {
  Scalar lamda1{0.01};
  Scalar beta{1};

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    d.attribute("lamda1", &lamda1, "The strength of the L1 penalty.");
    d.attribute("beta", &beta, "Damps the first steps of each element.");
    declare_decay(d);
    declare_conditioning(d);
  }
  Names state_names() const override { return {"z", "n"}; }
  Value step(Step& s) const override {
    const Value grad = conditioned(s);
    const Value n = s.states[1] + square(grad);
    const Value z = s.states[0] + (grad - (sqrt(n) - sqrt(s.states[1])) * s.weight / s(lr));
    s.states = {z, n};
    const Value stiffness = (sqrt(n) + s(beta)) / s(lr) + s(wd);
    return select(greater(abs(z), s(lamda1)), (sign(z) * s(lamda1) - z) / stiffness, 0);
  }
};

const Family kFamily([] {
  define_update("_sparse_adagrad_update", "A step of AdaGrad.", AdaGrad());
  define_fused("adagrad_update", "AdaGrad", AdaGrad());
  define_update("_contrib_group_adagrad_update", "A step of AdaGrad with one history for each row.",
                GroupAdaGrad());
  define_fused("group_adagrad_update", "AdaGrad by rows", GroupAdaGrad());
  define_fused("adadelta_update", "AdaDelta", AdaDelta());
  define_rule("rmsprop_update", "RMSProp", RmsProp(false));
  define_rule("rmspropalex_update", "Graves's centred RMSProp", RmsProp(true));
  define_rule("ftrl_update", "Follow the Regularized Leader", Ftrl());
});

}  // namespace
}  // namespace mxrt::ops

// Adam and its relatives.

#include "ops/optimizer/moments.h"

namespace mxrt::ops {
namespace {

struct Adam final : Moments {
  bool lazy_update = true;

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_moments(d);
    declare_decay(d);
    declare_conditioning(d);
    declare_laziness(d, lazy_update);
  }
  Value step(Step& s) const override {
    accumulate(s, decayed_then_clipped(s));
    return s.weight - normalized(s, s.states[0] * s(lr), s.states[1]);
  }
};

struct AdamW final : Moments {
  PerWeight eta{"eta", "etas"};

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_moments(d);
    declare_decay(d);
    declare_each(d, eta, "Multiplies the whole step, decay included.");
    declare_clipping(d);
  }
  Names shared_names() const override { return {"rescale_grad"}; }
  Value step(Step& s) const override {
    return s.with_scale_input(0, [&] {
      accumulate(s, clipped(s.grad));
      const Value descent = normalized(s, s.states[0] * s(lr), s.states[1]) + s.weight * s(wd);
      return s.weight - descent * s(eta);
    });
  }
};

struct Adamax final : Moments {
  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_betas(d);
    declare_decay(d);
    declare_conditioning(d);
  }
  Names state_names() const override { return {"mean", "peak"}; }
  Value step(Step& s) const override {
    const Value grad = decayed_then_clipped(s);
    s.states = {s.blend(s.states[0], grad, beta1), maximum(s.states[1] * s(beta2), abs(grad))};
    return s.weight - s.states[0] * s(lr) / s.states[1];
  }
};

struct Nadam final : Moments {
  PerWeight grad_share{"", "grad_shares"};
  PerWeight mean_share{"", "mean_shares"};
  PerWeight var_scale{"", "var_scales"};

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_each(d, grad_share, "The share of the gradient in the step.");
    declare_each(d, mean_share, "The share of the gradient's mean in the step.");
    declare_each(d, var_scale, "Corrects the bias of var.");
    declare_moments(d);
    declare_decay(d);
    declare_conditioning(d);
  }
  Value step(Step& s) const override {
    const Value grad = decayed_then_clipped(s);
    accumulate(s, grad);
    const Value ahead = grad * s(grad_share) + s.states[0] * s(mean_share);
    return s.weight - normalized(s, ahead * s(lr), s.states[1] * s(var_scale));
  }
};

struct Ftml final : Moments {
  Ftml() { beta1.number = 0.6; }
  PerWeight t{"t", "step_count"};

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_moments(d);
    declare_each(d, t, "The number of this step.");
    declare_decay(d);
    declare_rescaling(d);
    declare_clipping(d, form.arity == Arity::kOne ? "clip_grad" : "clip_gradient");
  }
  void validate() const override { expect_step_numbers(*this, t); }
  Names state_names() const override { return {"d", "v", "z"}; }
  Value step(Step& s) const override {
    const Value grad = decayed_then_clipped(s);
    const auto filled = [&](Scalar beta) { return 1 - power(s(beta), s(t)); };
    const Value v = s.blend(s.states[1], square(grad), beta2);
    const Value d = (sqrt(v / filled(beta2)) + s(epsilon)) * (filled(beta1) / s(lr));
    const Value z = s.blend(s.states[2], grad, beta1) - (d - s.states[0] * s(beta1)) * s.weight;
    s.states = {d, v, z};
    return -z / d;
  }
};

void define_adamw(std::string_view name, std::string_view how, Form form) {
  define_update(name,
                join_text("A step of Adam with decoupled weight decay", how,
                          ". Nothing changes if the last input, the gradient's scale, is zero or "
                          "not finite."),
                AdamW(), form);
}

const Family kFamily([] {
  define_rule("adam_update", "Adam, with the bias correction folded into the rate", Adam());
  define_rule("ftml_update", "Follow the Moving Leader", Ftml());
  define_fused("adamax_update", "AdaMax, with the bias correction folded into the rate", Adamax());
  define_fused("nadam_update", "Adam with Nesterov's momentum", Nadam());
  define_adamw("_adamw_update", "", {});
  define_adamw("_mp_adamw_update", ", on a float32 copy", {.master_copy = true});
  define_adamw("_multi_adamw_update", ", for several weights", {Arity::kSeveral});
  define_adamw("_multi_mp_adamw_update", ", on float32 copies of several weights",
               {Arity::kSeveral, true});
});

}  // namespace
}  // namespace mxrt::ops

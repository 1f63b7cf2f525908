// Rules that move all elements at one rate.

#include "ops/optimizer/update.h"

namespace mxrt::ops {
namespace {

struct Descent : Update {
  explicit Descent(bool has_momentum) : has_momentum(has_momentum) {}
  bool has_momentum;
  Scalar momentum;

  void declare_momentum(Declaration& d) {
    if (has_momentum) d.attribute("momentum", &momentum, "How much of the last step is kept.");
  }
  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    declare_momentum(d);
    declare_decay(d);
    declare_conditioning(d);
  }
  Names state_names() const override { return has_momentum ? Names{"mom"} : Names{}; }

  /// Folds `descent` into the momentum, and returns how far the weight moves.
  Value velocity(Step& s, Value descent) const {
    if (!has_momentum) return -descent;
    return s.states[0] = s.states[0] * s(momentum) - descent;
  }
};

struct Sgd final : Descent {
  using Descent::Descent;
  bool lazy_update = true;

  void declare_attributes(Declaration& d) override {
    Descent::declare_attributes(d);
    declare_laziness(d, lazy_update);
  }
  Value step(Step& s) const override {
    return s.weight + velocity(s, clipped_then_decayed(s) * s(lr));
  }
};

struct PreloadedSgd final : Descent {
  using Descent::Descent;

  void declare_attributes(Declaration& d) override {
    declare_momentum(d);
    declare_conditioning(d);
  }
  Names shared_names() const override { return {"lrs", "wds"}; }
  Value step(Step& s) const override {
    const auto own = [&](size_t input) {
      return reshape(slice_axis(s.shared(input, count), 0, s.index, s.index + 1), {});
    };
    return s.weight + velocity(s, (conditioned(s) + s.weight * own(1)) * own(0));
  }
};

struct Nesterov final : Descent {
  Nesterov() : Descent(true) {}

  Value step(Step& s) const override {
    const Value descent = clipped_then_decayed(s) * s(lr);
    s.weight = s.weight + ((s.states[0] * s(momentum) - descent) * s(momentum) - descent);
    // As in 1.9.1, the momentum takes in the decay of the new weight, not of the old.
    velocity(s, clipped_then_decayed(s) * s(lr));
    return s.weight;
  }
};

struct Signum final : Descent {
  using Descent::Descent;
  Scalar wd_lh;

  void declare_attributes(Declaration& d) override {
    Descent::declare_attributes(d);
    if (has_momentum) d.attribute("wd_lh", &wd_lh, "A weight decay that bypasses the sign.");
  }
  Value step(Step& s) const override {
    const Value pull = has_momentum ? clipped_then_decayed(s) * (1 - s(momentum)) : conditioned(s);
    const Value decay = has_momentum ? s(wd_lh) : s(wd);
    return s.weight * (1 - s(lr) * decay) + sign(velocity(s, pull)) * s(lr);
  }
};

struct DelayCompensated final : Descent {
  using Descent::Descent;
  Scalar lamda{0.04};

  void declare_attributes(Declaration& d) override {
    Descent::declare_attributes(d);
    d.attribute("lamda", &lamda, "The scale of the estimated curvature.");
  }
  Names state_names() const override {
    return has_momentum ? Names{"mom", "previous"} : Names{"previous"};
  }
  Value step(Step& s) const override {
    const Value drift = s.weight - std::exchange(s.states.back(), s.weight);
    const Value compensation = square(conditioned(s)) * drift * s(lamda);
    return s.weight + velocity(s, (clipped_then_decayed(s) + compensation) * s(lr));
  }
};

void define_sgd(bool momentum, bool master_copy) {
  const std::string name =
      join_text(master_copy ? "mp_" : "", momentum ? "sgd_mom" : "sgd", "_update");
  define_update(name,
                join_text("A step of gradient descent", momentum ? " with momentum" : "",
                          master_copy ? " on a float32 copy of the weight." : "."),
                Sgd(momentum), {Arity::kOne, master_copy});
  define_update(join_text("multi_", name),
                join_text(name, " for several weights, whose inputs follow one another."),
                Sgd(momentum), {Arity::kSeveral, master_copy});
  define_update(join_text("preloaded_multi_", name),
                join_text("multi_", name, " whose last two inputs hold the rates and the decays."),
                PreloadedSgd(momentum), {Arity::kSeveral, master_copy});
}

const Family kFamily([] {
  for (const bool momentum : {false, true}) {
    for (const bool master_copy : {false, true}) define_sgd(momentum, master_copy);
  }
  define_rule("nag_mom_update", "Nesterov's accelerated gradient", Nesterov());
  define_update("mp_nag_mom_update", "nag_mom_update on a float32 copy of the weight.", Nesterov(),
                {.master_copy = true});
  define_rule("signsgd_update", "descent along the gradient's sign", Signum(false));
  define_rule("signum_update", "descent along the momentum's sign", Signum(true));
  define_fused("dcasgd_update", "delay-compensated descent", DelayCompensated(false));
  define_fused("dcasgd_mom_update", "delay-compensated descent with momentum",
               DelayCompensated(true));
});

}  // namespace
}  // namespace mxrt::ops

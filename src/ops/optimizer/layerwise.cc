// LAMB and LARS, which fit the length of a step to that of its weight.

#include "ops/optimizer/moments.h"

namespace mxrt::ops {
namespace {

Value length(Value x) { return sqrt(reshape(sum(square(x), axis_range(0, x.rank())), {})); }

/// A norm that is not finite would carry one bad element over to all the others.
Value is_usable(Value norm) { return logical_and(norm, is_finite(norm)); }

/// How much a step is stretched, given its norm and the weight's.
struct Trust {
  double lower_bound = -1;
  double upper_bound = -1;

  void declare(Declaration& d) {
    d.attribute("lower_bound", &lower_bound, "Unless negative, the least norm of the weight.");
    d.attribute("upper_bound", &upper_bound, "Unless negative, the greatest norm of the weight.");
  }
  Value ratio(Value weight_norm, Value step_norm) const {
    if (lower_bound >= 0) weight_norm = maximum(weight_norm, lower_bound);
    if (upper_bound >= 0) weight_norm = minimum(weight_norm, upper_bound);
    return select(logical_and(is_usable(weight_norm), is_usable(step_norm)),
                  weight_norm / step_norm, 1);
  }
};

struct LambDirection : Moments {
  LambDirection() { epsilon.number = 1e-6; }
  PerWeight t{"t", "step_count"};
  bool bias_correction = true;

  void declare_attributes(Declaration& d) override {
    declare_moments(d);
    declare_each(d, t, "The number of this step.");
    d.attribute("bias_correction", &bias_correction, "Makes up for the means' start at zero.");
    declare_each(d, wd, "The weight decay.");
    declare_conditioning(d);
  }
  void validate() const override {
    if (bias_correction) expect_step_numbers(*this, t);
  }
  Value step(Step& s) const override {
    accumulate(s, conditioned(s));
    const auto corrected = [&](Value moment, Scalar beta) {
      return bias_correction ? moment / (1 - power(s(beta), s(t))) : moment;
    };
    return normalized(s, corrected(s.states[0], beta1), corrected(s.states[1], beta2)) +
           s.weight * s(wd);
  }
};

struct LambPhase1 final : LambDirection {
  LambPhase1() { moves_weight = false; }
};

struct Lamb final : LambDirection {
  Lamb() {
    count_name = "num_tensors";
    lr.plural = "learning_rates";
  }
  Trust trust;

  void declare_attributes(Declaration& d) override {
    declare_rate(d);
    LambDirection::declare_attributes(d);
    trust.declare(d);
  }
  Value step(Step& s) const override {
    const Value direction = LambDirection::step(s);
    return s.weight - direction * (trust.ratio(length(s.weight), length(direction)) * s(lr));
  }
};

struct LambPhase2 final : ShapePreserving {
  explicit LambPhase2(bool master_copy) : master_copy(master_copy) {}
  bool master_copy;
  Scalar lr;
  Trust trust;

  void declare(Declaration& d) override {
    d.attribute("lr", &lr, "The learning rate.", kRequired);
    trust.declare(d);
    d.input("weight");
    for (const char* name : {"g", "r1", "r2"}) d.input(name, kState);
    if (master_copy) d.input("weight32", kState);
  }
  Values lower(Call& in) const override {
    expect_float("weight", in[0].dtype());
    expect_shape("g", in[1], in[0].shape(), "the weight");
    if (master_copy) expect_shape("weight32", in[4], in[0].shape(), "the weight");
    const auto norm = [&](std::string_view name, Value given) {
      require(given.size() == 1, name, " has shape ", given.shape(), ", but must hold 1 number");
      return reshape(widen(given), {});
    };
    const Value weight = widen(in[master_copy ? 4 : 0]);
    const Value ratio = trust.ratio(norm("r1", in[2]), norm("r2", in[3]));
    const Value result = weight - widen(in[1]) * (ratio * in.scalar(lr, weight.dtype()));
    if (master_copy) in.update(4, cast(result, in[4].dtype()));
    return {cast(result, in[0].dtype())};
  }
};

struct LarsRates final : Operator {
  Scalar eta, eps;
  Scalar rescale_grad{1};

  void declare(Declaration& d) override {
    d.attribute("eta", &eta, "The length of a step, relative to its weight's.", kRequired);
    d.attribute("eps", &eps, "Added to the gradient's norm, against division by zero.", kRequired);
    d.attribute("rescale_grad", &rescale_grad, "Multiplies the gradient first.");
    for (const char* name : {"lrs", "weights_sum_sq", "grads_sum_sq", "wds"}) d.input(name);
  }
  Values lower(Call& in) const override {
    expect_float("lrs", in[0].dtype());
    expect_shape("weights_sum_sq", in[1], in[0].shape(), "lrs");
    expect_shape("grads_sum_sq", in[2], in[0].shape(), "lrs");
    expect_shape("wds", in[3], in[0].shape(), "lrs");
    const auto number = [&](Scalar scalar) { return in.scalar(scalar, in[0].dtype()); };
    const Value weight = sqrt(in[1]);
    const Value grad = sqrt(in[2]) * number(rescale_grad);
    const Value trust = weight * number(eta) / (grad + in[3] * weight + number(eps));
    return {in[0] * select(logical_and(is_usable(weight), is_usable(sqrt(in[2]))), trust, 1)};
  }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

const Family kFamily([] {
  define_update("lamb_update_phase1", "Updates LAMB's means, and gives the direction of its step.",
                LambPhase1());
  define_update("mp_lamb_update_phase1", "lamb_update_phase1 on a float32 copy of the weight.",
                LambPhase1(), {.master_copy = true});
  define("lamb_update_phase2", "Steps along g, stretched by the weight's norm r1 over its own, r2.",
         LambPhase2(false));
  define("mp_lamb_update_phase2", "lamb_update_phase2 on a float32 copy of the weight.",
         LambPhase2(true));
  define_update("_multi_lamb_update", "A step of LAMB for several weights.", Lamb(),
                {Arity::kSeveral});
  define_update("_multi_mp_lamb_update", "A step of LAMB on float32 copies of several weights.",
                Lamb(), {Arity::kSeveral, true});
  define<LarsRates>("multi_lars", "The learning rates of LARS, from the layers' squared norms.");
});

}  // namespace
}  // namespace mxrt::ops

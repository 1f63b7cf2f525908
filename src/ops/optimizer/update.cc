// One step of an optimizer. The new weight is the output; any other state is updated in place.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

constexpr Port kState{.typing = Typing::kWidened};

struct Update : Operator {
  Scalar rescale_grad{1};
  double clip_gradient = -1;

  static void declare_rate(Declaration& d, Scalar& lr) {
    d.attribute("lr", &lr, "The learning rate.", kRequired);
  }
  static void declare_decay(Declaration& d, Scalar& wd) {
    d.attribute("wd", &wd, "The weight decay: this much of the weight joins the gradient.");
  }
  void declare_conditioning(Declaration& d) {
    d.attribute("rescale_grad", &rescale_grad, "Multiplies the gradient first.");
    d.attribute("clip_gradient", &clip_gradient,
                "Unless negative, limits the gradient's elements.");
  }

  /// The inputs from `first` on that belong to one weight, checked and widened.
  static Values tensors(const Call& in, size_t first, size_t count) {
    expect_float("weight", in[first].dtype());
    Values result;
    for (size_t i = first; i < first + count; ++i) {
      expect_shape(i == first + 1 ? "grad" : "a state", in[i], in[first].shape(), "the weight");
      result.push_back(widen(in[i]));
    }
    return result;
  }
  static void store(Call& in, size_t input, Value value) {
    in.update(input, cast(value, in[input].dtype()));
  }
  Value rescaled(const Call& in, Value grad) const {
    return grad * in.scalar(rescale_grad, grad.dtype());
  }
  Value clipped(Value grad) const {
    return clip_gradient < 0 ? grad : clamp(grad, -clip_gradient, clip_gradient);
  }
};

struct Variant {
  bool momentum = false;
  /// The step is taken on a float32 copy of the weight, which is the last input.
  bool master_copy = false;

  size_t inputs() const { return 2 + (momentum ? 1 : 0) + (master_copy ? 1 : 0); }
};

struct Descent : Update {
  explicit Descent(Variant variant) : variant(variant) {}
  Variant variant;
  Scalar momentum;

  void declare_momentum(Declaration& d) {
    if (variant.momentum) d.attribute("momentum", &momentum, "How much of the last step is kept.");
  }
  Value step(Call& in, size_t first, Scalar lr, Scalar wd) const {
    const Values given = tensors(in, first, variant.inputs());
    const Value weight = variant.master_copy ? given.back() : given[0];
    const auto number = [&](Scalar scalar) { return in.scalar(scalar, weight.dtype()); };
    const Value descent = (clipped(rescaled(in, given[1])) + weight * number(wd)) * number(lr);
    Value result = weight - descent;
    if (variant.momentum) {
      const Value velocity = given[2] * number(momentum) - descent;
      store(in, first + 2, velocity);
      result = weight + velocity;
    }
    if (variant.master_copy) store(in, first + given.size() - 1, result);
    return cast(result, in[first].dtype());
  }
};

struct Sgd final : Descent {
  using Descent::Descent;
  Scalar lr, wd;

  void declare(Declaration& d) override {
    declare_rate(d, lr);
    declare_momentum(d);
    declare_decay(d, wd);
    declare_conditioning(d);
    d.hint("lazy_update");
    d.input("weight");
    d.input("grad");
    if (variant.momentum) d.input("mom", kState);
    if (variant.master_copy) d.input("weight32", kState);
  }
  Values lower(Call& in) const override { return {step(in, 0, lr, wd)}; }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

struct MultiSgd final : Descent {
  using Descent::Descent;
  std::vector<Scalar> lrs, wds;
  int64_t num_weights = 1;

  void declare(Declaration& d) override {
    d.attribute("lrs", &lrs, "The learning rate of each weight.", kRequired);
    d.attribute("wds", &wds, "The weight decay of each weight.", kRequired);
    declare_momentum(d);
    declare_conditioning(d);
    d.attribute("num_weights", &num_weights, "The number of weights.");
    d.inputs("weight_", 1);  // makes the operator variadic; the rest differ in name and typing
    for (size_t i = 0; i < lrs.size(); ++i) {
      if (i > 0) d.input(join_text("weight_", i));
      d.input(join_text("grad_", i));
      if (variant.momentum) d.input(join_text("mom_", i), kState);
      if (variant.master_copy) d.input(join_text("weight32_", i), kState);
    }
    d.outputs(num_weights);
  }
  void validate() const override {
    require(std::ssize(lrs) == num_weights && std::ssize(wds) == num_weights,
            "lrs and wds must have num_weights=", num_weights, " entries, but have ", lrs.size(),
            " and ", wds.size());
  }
  Values lower(Call& in) const override {
    Values weights;
    for (size_t i = 0; i < lrs.size(); ++i)
      weights.push_back(step(in, i * variant.inputs(), lrs[i], wds[i]));
    return weights;
  }
};

struct Adam final : Update {
  Scalar lr, wd;
  Scalar beta1{0.9};
  Scalar beta2{0.999};
  Scalar epsilon{1e-8};

  void declare(Declaration& d) override {
    declare_rate(d, lr);
    d.attribute("beta1", &beta1, "The weight of the past in mean.");
    d.attribute("beta2", &beta2, "The weight of the past in var.");
    d.attribute("epsilon", &epsilon, "Added to the root of var, against division by zero.");
    declare_decay(d, wd);
    declare_conditioning(d);
    d.hint("lazy_update");
    d.input("weight");
    d.input("grad");
    d.input("mean", kState);
    d.input("var", kState);
  }
  Values lower(Call& in) const override {
    const Values given = tensors(in, 0, 4);
    const Value weight = given[0];
    const auto number = [&](Scalar scalar) { return in.scalar(scalar, weight.dtype()); };
    const auto blend = [&](Value past, Value present, Scalar beta) {
      return past * number(beta) + present * (1 - number(beta));
    };
    // Unlike SGD's, this clipping takes in the weight decay.
    const Value grad = clipped(rescaled(in, given[1]) + weight * number(wd));
    const Value average = blend(given[2], grad, beta1);
    const Value energy = blend(given[3], square(grad), beta2);
    store(in, 2, average);
    store(in, 3, energy);
    return {cast(weight - average * number(lr) / (sqrt(energy) + number(epsilon)), in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

void define_descent(std::string_view name, std::string_view how, Variant variant) {
  define(name, join_text("A step of gradient descent", how, "."), Sgd(variant));
  define(join_text("multi_", name),
         join_text(name, " for several weights, whose inputs follow one another."),
         MultiSgd(variant));
}

const Family kFamily([] {
  define_descent("sgd_update", "", {});
  define_descent("sgd_mom_update", " with momentum", {.momentum = true});
  define_descent("mp_sgd_update", " on a float32 copy of the weight", {.master_copy = true});
  define_descent("mp_sgd_mom_update", " with momentum on a float32 copy of the weight",
                 {.momentum = true, .master_copy = true});
  define<Adam>("adam_update", "A step of Adam. The caller folds the bias correction into lr.");
});

}  // namespace
}  // namespace mxrt::ops

#pragma once

// One step of an optimizer. The new weight is the output; any other state is updated in place.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

constexpr Port kState{.typing = Typing::kWidened};

inline Value is_finite(Value x) { return less(abs(x), std::numeric_limits<double>::infinity()); }

/// A number that each weight has of its own, such as its learning rate.
struct PerWeight {
  /// The attribute's names in an operator for one weight, and in one for several.
  std::string_view singular, plural;
  Scalar one{};
  std::vector<Scalar> several{};
};

enum class Arity : uint8_t {
  kOne,
  /// The inputs of the weights follow one another.
  kSeveral,
  /// Like kSeveral, but an attribute says whether there are master copies.
  kFused,
};

struct Form {
  Arity arity = Arity::kOne;
  /// The step is taken on a float32 copy of the weight, which follows its states.
  bool master_copy = false;
};

struct Update;

/// The tensors of one weight, checked and widened. A rule assigns to `states`.
struct Step {
  const Update* update;
  const Call* call;
  int64_t index;
  Value weight;
  Value grad;
  Values states;

  Value operator()(Scalar scalar) const { return call->scalar(scalar, weight.dtype()); }
  Value operator()(const PerWeight& numbers) const;
  /// A running mean, in which `past` has the share `keep`.
  Value blend(Value past, Value present, Scalar keep) const {
    return past * (*this)(keep) + present * (1 - (*this)(keep));
  }
  /// One of the inputs that follow those of all the weights, as a vector of the given length.
  Value shared(size_t position, int64_t length) const;
  /// Runs a rule on the gradient times a shared input, and returns the new weight. A factor
  /// that is zero or not finite changes nothing, so leaving a step out needs no wait on the host.
  Value with_scale_input(size_t position, const std::function<Value()>& rule);
};

/// An update rule, as an operator of any form.
struct Update : Operator {
  using Names = std::vector<std::string_view>;

  Form form;
  /// False for half a step, whose result is a direction.
  bool moves_weight = true;
  int64_t count = 1;
  std::string_view count_name = "num_weights";
  PerWeight lr{"lr", "lrs"};
  PerWeight wd{"wd", "wds"};
  Scalar rescale_grad{1};
  double clip_gradient = -1;
  /// One more input, the last, is the gradients' scale. See `Step::with_scale_input`.
  bool use_scale = false;

  virtual void declare_attributes(Declaration& d) = 0;
  virtual Names state_names() const { return {}; }
  virtual Names shared_names() const { return {}; }
  Names all_shared_names() const {
    Names names = shared_names();
    if (use_scale) names.emplace_back("scale");
    return names;
  }
  virtual Shape state_shape(const Shape& weight) const { return weight; }
  /// Returns the new weight.
  virtual Value step(Step& s) const = 0;

  void declare(Declaration& d) override;
  Values lower(Call& in) const override;
  void complete_shapes(PartialShapes& shapes) const override;

  size_t inputs_per_weight() const { return 2 + state_names().size() + (form.master_copy ? 1 : 0); }

  void declare_each(Declaration& d, PerWeight& numbers, std::string_view doc,
                    Need need = kRequired) const;
  void declare_rate(Declaration& d) { declare_each(d, lr, "The learning rate."); }
  void declare_decay(Declaration& d) { declare_each(d, wd, "The weight decay.", Need::kOptional); }
  void declare_rescaling(Declaration& d) {
    d.attribute("rescale_grad", &rescale_grad, "Multiplies the gradient first.");
  }
  void declare_clipping(Declaration& d, std::string_view name = "clip_gradient") {
    d.attribute(name, &clip_gradient, "Unless negative, limits the gradient's elements.");
  }
  void declare_conditioning(Declaration& d) {
    declare_rescaling(d);
    declare_clipping(d);
  }
  void declare_laziness(Declaration& d, bool& lazy_update) const;

  Value clipped(Value grad) const {
    return clip_gradient < 0 ? grad : clamp(grad, -clip_gradient, clip_gradient);
  }
  Value conditioned(const Step& s) const { return clipped(s.grad * s(rescale_grad)); }
  // The rules differ in whether the weight decay is clipped with the gradient.
  Value clipped_then_decayed(const Step& s) const { return conditioned(s) + s.weight * s(wd); }
  Value decayed_then_clipped(const Step& s) const {
    return clipped(s.grad * s(rescale_grad) + s.weight * s(wd));
  }
};

template <class Rule>
void define_update(std::string_view names, std::string_view doc, Rule rule, Form form = {}) {
  rule.form = form;
  define(names, doc, rule);
}

/// Defines `_fused_<name>`, which optimizers call for all their dense weights at once.
template <class Rule>
void define_fused(std::string_view name, std::string_view method, const Rule& rule) {
  define_update(join_text("_fused_", name),
                join_text("A step of ", method, " for several weights."), rule, {Arity::kFused});
}

/// Defines the operator for one weight, and its fused form.
template <class Rule>
void define_rule(std::string_view name, std::string_view method, const Rule& rule) {
  define_update(name, join_text("A step of ", method, "."), rule);
  define_fused(name, method, rule);
}

}  // namespace mxrt::ops

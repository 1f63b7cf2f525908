// Nonlinearities and dropout.

#include <algorithm>
#include <numbers>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Activation final : ShapePreserving {
  std::string act_type;

  void declare(Declaration& d) override {
    d.attribute("act_type", &act_type, "The function.", kRequired,
                "relu|sigmoid|softrelu|softsign|tanh||log_sigmoid|mish");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    if (act_type == "relu") return {relu(x)};
    if (act_type == "sigmoid") return {sigmoid(x)};
    if (act_type == "tanh") return {tanh(x)};
    if (act_type == "softrelu") return {softplus(x)};
    if (act_type == "log_sigmoid") return {-softplus(-x)};
    if (act_type == "mish") return {cast(as_real(x) * tanh(softplus(as_real(x))), x.dtype())};
    return {cast(softsign(as_real(x)), x.dtype())};
  }
};

Value leaky(Value x, Operand slope) { return select(greater(x, 0), x, x * slope); }

/// The minimum keeps an overflow in the unused branch out of the gradient.
Value elu(Value x, double alpha) { return select(greater(x, 0), x, expm1(minimum(x, 0)) * alpha); }

Value normal_cdf(Value x) { return (erf(x * (1 / std::numbers::sqrt2)) + 1) * 0.5; }

/// Its gradient needs only x kept, in the widest layers of a transformer.
Value gelu(Value x) {
  const auto rule = [](const Values& inputs, Value /*result*/, Value gradient) -> Values {
    const Value at = inputs[0];
    const Value density = exp(square(at) * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    return {gradient * (normal_cdf(at) + at * density)};
  };
  return with_gradient(x * normal_cdf(x), {x}, rule);
}

struct LeakyRelu final : ShapePreserving {
  std::string act_type = "leaky";
  double slope = 0.25;
  double lower_bound = 0.125;
  double upper_bound = 0.334;

  void declare(Declaration& d) override {
    d.attribute("act_type", &act_type, "The function.", Need::kOptional,
                "elu|gelu|leaky|prelu|rrelu|selu");
    d.attribute("slope", &slope, "The slope just below 0, for leaky and elu.");
    d.attribute("lower_bound", &lower_bound, "The least random slope of rrelu.");
    d.attribute("upper_bound", &upper_bound, "The greatest random slope of rrelu.");
    d.input("data");
    d.input("gamma", {.present = act_type == "prelu"});
    d.output("output");
    if (act_type == "rrelu") d.output("mask");
  }

  /// A gamma of lower rank lines up with the channels; or, if it is no vector and fits there, with
  /// the first axes.
  static Value learned_slopes(Value x, Value gamma) {
    const auto placed = [&](int64_t axis) {
      Shape shape = joined(Shape(axis, 1), gamma.shape());
      shape.resize(std::max<size_t>(shape.size(), x.rank()), 1);
      return shape;
    };
    const auto fits = [&](const Shape& shape) {
      return std::ranges::equal(shape, x.shape(),
                                [](int64_t own, int64_t size) { return own == 1 || own == size; });
    };
    const bool leads = gamma.rank() >= x.rank() || (gamma.rank() > 1 && fits(placed(0)));
    const Shape shape = placed(leads ? 0 : 1);
    require(fits(shape), "gamma has shape ", gamma.shape(), ", but data ", x.shape(),
            " needs one slope, or one for each channel");
    return reshape(widen(gamma), shape);
  }
  Value random_slopes(Value x, bool training) const {
    if (!training) return full_like(x, (lower_bound + upper_bound) / 2);
    return random(x.graph(), x.shape(), x.dtype()) * (upper_bound - lower_bound) + lower_bound;
  }
  Value activate(const Call& in, Value x) const {
    constexpr double kSeluAlpha = 1.6732632423543772;
    constexpr double kSeluScale = 1.0507009873554805;
    if (act_type == "elu") return elu(x, slope);
    if (act_type == "selu") return elu(x, kSeluAlpha) * kSeluScale;
    if (act_type == "gelu") return gelu(x);
    return act_type == "prelu" ? leaky(x, learned_slopes(x, in[1])) : leaky(x, slope);
  }
  Values lower(Call& in) const override {
    const DType dtype = in[0].dtype();
    expect_float("data", dtype);
    const Value x = widen(in[0]);
    if (act_type != "rrelu") return {cast(activate(in, x), dtype)};
    const Value mask = select(greater(x, 0), 1, random_slopes(x, in.mode().training));
    return {cast(x * mask, dtype), cast(mask, dtype)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    const PartialShape& data = shapes.inputs[0];
    if (act_type == "prelu" && data && !data->empty() && !is_complete(shapes.inputs[1]))
      merge(shapes.inputs[1], Shape{(*data)[data->size() > 1 ? 1 : 0]});
  }
};

struct Dropout final : ShapePreserving {
  double p = 0.5;
  std::string mode = "training";
  Ints axes;

  void declare(Declaration& d) override {
    d.attribute("p", &p, "The chance that an element is dropped.");
    d.attribute("mode", &mode, "When to drop.", Need::kOptional, "always|training");
    d.attribute("axes", &axes, "The axes along which one choice is shared.");
    d.hint("cudnn_off");
    d.input("data");
  }
  void validate() const override { require(p >= 0 && p <= 1, "p must be from 0 to 1, not ", p); }
  Values lower(Call& in) const override {
    if (p == 0 || (mode == "training" && !in.mode().training)) return {in[0]};
    expect_float("data", in[0].dtype());
    const Value x = widen(in[0]);
    Shape shape = x.shape();
    for (const int64_t axis : axes) shape[normalize_axis(axis, x.rank())] = 1;
    const Value kept = random_at_least(in.graph(), shape, p);
    const Value y = x * cast(kept, x.dtype()) * (p < 1 ? 1 / (1 - p) : 0);
    const bool is_plain = p < 1 && shape == x.shape();
    return {cast(is_plain ? mark(ir::Idiom::kDropout, y, {x, kept}) : y, in[0].dtype())};
  }
};

const Family kFamily([] {
  define<Activation>("Activation", "Applies a nonlinearity to each element.");
  define<LeakyRelu>("LeakyReLU", "Applies a rectifier that lets something through below 0.");
  define<Dropout>("Dropout", "Zeroes random elements, and scales the rest to keep the mean.");
});

}  // namespace
}  // namespace mxrt::ops

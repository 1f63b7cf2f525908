#include "ops/nn/softmax.h"

#include "ir/match.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

using ir::Idiom;

/// x less its maximum, which keeps exp from overflowing.
Value shifted(Value x, int64_t axis) {
  return x.size(axis) == 0 ? x : x - reduce(Reducer::kMax, x, {axis});
}

}  // namespace

Value softmax(Value x, int64_t axis, Value mask) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value weights = exp(shifted(mask ? select(mask, x, -kInfinity) : x, axis));
  const Value probabilities = weights / sum(weights, {axis});
  return with_gradient(
      mask ? select(mask, probabilities, 0) : probabilities, {x},
      [axis, masked = bool(mask)](const Values& /*inputs*/, Value y, Value g) -> Values {
        // What comes back for the padding may be NaN, as from the logarithm of 0.
        if (masked) g = select(y, g, 0);
        return {y * (g - sum(g * y, {axis}))};
      });
}

Value log_softmax(Value x, int64_t axis) {
  const Value z = shifted(x, axis);
  return with_gradient(z - log(sum(exp(z), {axis})), {x},
                       [axis](const Values& /*inputs*/, Value y, Value g) -> Values {
                         return {g - exp(y) * sum(g, {axis})};
                       });
}

Value pick_log_probability(Value x, Value index) {
  const Value top = stop_gradient(reduce(Reducer::kMax, x, {-1}));
  const Value log_total = log(sum(exp(x - top), {-1}));
  return with_gradient(take_along(x, index, -1) - top - log_total,
                       {x, cast(index, DType::kInt64), top, log_total},
                       [](const Values& in, Value /*result*/, Value g) -> Values {
                         const Value chosen = cast(equal(positions(in[0], -1), in[1]), g.dtype());
                         return {g * (chosen - exp(in[0] - in[2] - in[3]))};
                       });
}

Value pick_from(Value data, Value index, int64_t axis) {
  namespace match = ir::match;
  int scores = -1;
  const auto plain = match::marked(Idiom::kLogSoftmax, match::bind(scores));
  const bool is_log_softmax = matches(plain, data) || (is_half(data.dtype()) &&
                                                       matches(match::node<ir::Cast>(plain), data));
  if (!is_log_softmax || data.size() == 0 || normalize_axis(axis, data.rank()) != data.rank() - 1)
    return take_along(data, index, axis);
  return cast(pick_log_probability(data.graph().value(scores), index), data.dtype());
}

namespace {

struct Softmax final : ShapePreserving {
  enum class Kind : uint8_t { kMax, kLog, kMin };

  explicit Softmax(Kind kind) : kind(kind) {}
  Kind kind;
  int64_t axis = -1;
  std::optional<double> temperature;
  std::optional<DType> dtype;
  std::optional<bool> use_length = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis along which the probabilities add up to 1.");
    d.attribute("temperature", &temperature, "Divides data first.");
    d.attribute("dtype", &dtype, "The dtype of the result; by default, that of data.");
    d.attribute("use_length", &use_length, "For softmax: leave out what lies past each length.");
    d.input("data");
    if (kind == Kind::kMax)
      d.input("length", {.typing = Typing::kFree, .present = use_length == true});
    d.output("output", dtype);
  }
  void validate() const override {
    require(use_length != true || kind == Kind::kMax, "only softmax takes use_length=True");
    if (dtype) expect_float("the result", *dtype);
  }
  Value lengths_for(Value x, Value length) const {
    const Shape others = without_axis(x.shape(), axis);
    if (!others.empty() || length.size() != 1)
      expect_shape("length", length, others, "axis ", axis, " of data ", x.shape());
    return reshape(cast(length, DType::kInt64), others);
  }
  Values lower(Call& in) const override {
    const DType result = dtype.value_or(in[0].dtype());
    expect_float("data", result);
    Value x = result == DType::kFloat64 ? cast(in[0], result) : as_real(in[0]);
    if (temperature) x = x / *temperature;
    const auto finish = [&](Idiom idiom, Value y, const Values& inputs) {
      const bool is_last = normalize_axis(axis, y.rank()) == y.rank() - 1;
      return cast(is_last ? mark(idiom, y, inputs) : y, result);
    };
    if (kind == Kind::kLog) return {finish(Idiom::kLogSoftmax, log_softmax(x, axis), {x})};
    if (kind == Kind::kMin) x = -x;
    const Value lengths = use_length == true ? lengths_for(x, in[1]) : Value();
    const Value mask =
        lengths ? cast(less(positions(x, axis), expand_dims(lengths, axis)), x.dtype()) : Value();
    return {
        finish(Idiom::kSoftmax, softmax(x, axis, mask), lengths ? Values{x, lengths} : Values{x})};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    const PartialShape& data = shapes.inputs[0];
    if (use_length == true && data && data->size() > 1)
      merge(shapes.inputs[1], without_axis(*data, axis));
  }
};

struct MaskedSoftmax final : Operator {
  explicit MaskedSoftmax(bool logarithmic) : logarithmic(logarithmic) {}
  bool logarithmic;
  int64_t axis = -1;
  std::optional<double> temperature;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis along which the probabilities add up to 1.");
    d.attribute("temperature", &temperature, "Divides data first.");
    d.hint("normalize");
    d.input("data");
    d.input("mask", {.typing = Typing::kFree});
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    const Value x = temperature.value_or(1) == 1 ? widen(in[0]) : widen(in[0]) / *temperature;
    const Value mask = broadcast_to(cast(in[1], x.dtype()), x.shape());
    if (!logarithmic) return {cast(softmax(x, axis, mask), in[0].dtype())};
    // The lowest number stands in for -inf, which would make NaN of a row that is all masked.
    const double lowest = x.dtype() == DType::kFloat64 ? std::numeric_limits<double>::lowest()
                                                       : std::numeric_limits<float>::lowest();
    const Value y = log_softmax(select(mask, x, lowest), axis);
    return {cast(select(mask, y, -std::numeric_limits<double>::infinity()), in[0].dtype())};
  }
};

struct SoftmaxActivation final : ShapePreserving {
  std::string mode = "instance";

  void declare(Declaration& d) override {
    d.attribute("mode", &mode, "Normalize over axis 1, or over the last axis.", Need::kOptional,
                "channel|instance");
    d.input("data");
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    return {cast(softmax(widen(in[0]), mode == "channel" ? 1 : -1), in[0].dtype())};
  }
};

const Family kFamily([] {
  define("softmax", "exp(x) as a share of its sum along an axis.", Softmax(Softmax::Kind::kMax));
  define("log_softmax", "The logarithm of softmax, without underflow.",
         Softmax(Softmax::Kind::kLog));
  define("softmin", "The softmax of -x.", Softmax(Softmax::Kind::kMin));
  define("_npx_masked_softmax masked_softmax", "softmax where the mask is true, and 0 elsewhere.",
         MaskedSoftmax(false));
  define("_npx_masked_log_softmax masked_log_softmax", "The logarithm of masked_softmax.",
         MaskedSoftmax(true));
  define<SoftmaxActivation>("SoftmaxActivation", "The softmax of each example, or of each pixel.");
});

}  // namespace
}  // namespace mxrt::ops

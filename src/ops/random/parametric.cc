// Samplers whose distribution has parameters: numbers, or arrays of them.

#include "ops/random/draw.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

enum class Range : uint8_t { kAny, kNotNegative, kPositive, kChance };

struct Parameter {
  /// As an attribute, and as an input.
  std::string_view name, input_name;
  std::string_view doc;
  Scalar scalar;
  Range range = Range::kAny;

  void validate() const {
    const double x = scalar.number;
    require(range != Range::kNotNegative || x >= 0, name, " must not be negative, but is ", x);
    require(range != Range::kPositive || x > 0, name, " must be positive, not ", x);
    require(range != Range::kChance || (x > 0 && x <= 1), name,
            " must be above 0 and at most 1, not ", x);
  }
};

struct Distribution {
  std::vector<Parameter> parameters;
  Value (*draw)(const Values& parameters, const Shape& shape);

  void declare_numbers(Declaration& d) {
    for (Parameter& parameter : parameters)
      d.attribute(parameter.name, &parameter.scalar, parameter.doc);
  }
  void validate() const {
    for (const Parameter& parameter : parameters) parameter.validate();
  }
  Value draw_by_numbers(const Call& in, const Shape& shape, DType dtype) const {
    expect_float("the result", dtype);
    Values numbers;
    for (const Parameter& parameter : parameters)
      numbers.push_back(in.scalar(parameter.scalar, widened(dtype)));
    return cast(draw(numbers, shape), dtype);
  }
};

void declare_dtype(Declaration& d, std::optional<DType>& dtype) {
  d.attribute("dtype", &dtype, "The dtype of the result; float32 by default.");
  d.output("output", dtype.value_or(DType::kFloat32));
}

struct FromNumbers final : Shaped {
  explicit FromNumbers(Distribution distribution) : distribution(std::move(distribution)) {}
  Distribution distribution;
  std::optional<DType> dtype;

  void declare(Declaration& d) override {
    distribution.declare_numbers(d);
    declare_shape(d);
    declare_dtype(d, dtype);
  }
  void validate_values() const override { distribution.validate(); }
  Values lower(Call& in) const override {
    return {distribution.draw_by_numbers(in, shape, dtype.value_or(DType::kFloat32))};
  }
};

struct LikeData final : ShapePreserving {
  explicit LikeData(Distribution distribution) : distribution(std::move(distribution)) {}
  Distribution distribution;

  void declare(Declaration& d) override {
    distribution.declare_numbers(d);
    d.input("data");
  }
  void validate_values() const override { distribution.validate(); }
  Values lower(Call& in) const override {
    return {distribution.draw_by_numbers(in, in[0].shape(), in[0].dtype())};
  }
};

struct FromArrays final : Operator {
  explicit FromArrays(Distribution distribution) : distribution(std::move(distribution)) {}
  Distribution distribution;
  Ints shape;
  std::optional<DType> dtype;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of the sample for each element of the parameters.");
    declare_dtype(d, dtype);
    for (const Parameter& parameter : distribution.parameters) d.input(parameter.input_name);
  }
  Values lower(Call& in) const override {
    const DType result = dtype.value_or(DType::kFloat32);
    expect_float("the result", result);
    const Shape& batch = in[0].shape();
    Values arrays;
    for (const Parameter& parameter : distribution.parameters) {
      const Value array = in[arrays.size()];
      expect_shape(parameter.input_name, array, batch, distribution.parameters[0].input_name);
      arrays.push_back(reshape(cast(stop_gradient(array), widened(result)),
                               joined(batch, Shape(shape.size(), 1))));
    }
    return {cast(distribution.draw(arrays, joined(batch, shape)), result)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.front(), &shapes.inputs.back()});
  }
};

/// `alias` is a further name of the form that takes numbers.
void define_forms(std::string_view name, std::string_view what, const Distribution& distribution,
                  std::string_view alias = {}) {
  define(join_text("_random_", name, " ", alias, " random_", name), join_text(what, "."),
         FromNumbers(distribution));
  define(join_text("_random_", name, "_like"), join_text(what, ", in the shape of data."),
         LikeData(distribution));
  define(join_text("_sample_", name, " sample_", name),
         join_text(what, ", for each element of the parameters."), FromArrays(distribution));
}

const Family kFamily([] {
  using enum Range;
  define_forms(
      "uniform", "Uniform numbers",
      {{{"low", "low", "The least value.", {0}}, {"high", "high", "The upper bound.", {1}}},
       draw_uniform},
      "uniform");
  define_forms("normal", "Normal numbers",
               {{{"loc", "mu", "The mean.", {0}},
                 {"scale", "sigma", "The standard deviation.", {1}, kNotNegative}},
                draw_normal},
               "normal");
  define_forms(
      "exponential", "Exponential numbers",
      {{{"lam", "lam", "The rate: 1 over the mean.", {1}, kNotNegative}}, draw_exponential});
  define_forms("gamma", "Numbers from a gamma distribution",
               {{{"alpha", "alpha", "The distribution's shape.", {1}, kPositive},
                 {"beta", "beta", "Its scale.", {1}, kPositive}},
                draw_gamma});
  define_forms("poisson", "Poisson counts",
               {{{"lam", "lam", "The mean.", {1}, kNotNegative}}, draw_poisson});
  define_forms("negative_binomial", "Counts of the failures before k successes",
               {{{"k", "k", "The number of successes.", {1}, kNotNegative},
                 {"p", "p", "The chance of a success.", {1}, kChance}},
                draw_negative_binomial});
  define_forms("generalized_negative_binomial", "Negative binomial counts, by mean and dispersion",
               {{{"mu", "mu", "The mean.", {1}, kNotNegative},
                 {"alpha", "alpha", "The variance is mu + alpha mu^2.", {1}, kNotNegative}},
                draw_generalized_negative_binomial});
});

}  // namespace
}  // namespace mxrt::ops

// Samplers of real numbers. A distribution's parameters are numbers, or arrays of them.

#include <numbers>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Parameter {
  /// As an attribute, and as an input.
  std::string_view name, input_name;
  std::string_view doc;
  Scalar scalar;
  bool non_negative = false;
};

struct Distribution {
  std::vector<Parameter> parameters;
  /// The parameters are float32 or float64, and broadcast to `shape`.
  Value (*draw)(const Values& parameters, const Shape& shape);

  void declare_numbers(Declaration& d) {
    for (Parameter& parameter : parameters)
      d.attribute(parameter.name, &parameter.scalar, parameter.doc);
  }
  void validate() const {
    for (const Parameter& parameter : parameters) {
      require(!parameter.non_negative || parameter.scalar.number >= 0, parameter.name,
              " must not be negative, but is ", parameter.scalar.number);
    }
  }
  Value draw_by_numbers(const Call& in, const Shape& shape, DType dtype) const {
    expect_float("the result", dtype);
    Values numbers;
    for (const Parameter& parameter : parameters)
      numbers.push_back(in.scalar(parameter.scalar, widened(dtype)));
    return cast(draw(numbers, shape), dtype);
  }
};

Value unit_uniform(Value like, const Shape& shape) {
  return random(like.graph(), shape, like.dtype());
}

/// 1 - u is exact, and never zero.
Value unit_exponential(Value like, const Shape& shape) {
  return 0 - log(1 - unit_uniform(like, shape));
}

Value draw_uniform(const Values& bounds, const Shape& shape) {
  return unit_uniform(bounds[0], shape) * (bounds[1] - bounds[0]) + bounds[0];
}

/// By the Box-Muller transform.
Value draw_normal(const Values& moments, const Shape& shape) {
  const Value radius = sqrt(unit_exponential(moments[0], shape) * 2);
  const Value angle = unit_uniform(moments[0], shape) * (2 * std::numbers::pi);
  return radius * cos(angle) * moments[1] + moments[0];
}

Value draw_exponential(const Values& rate, const Shape& shape) {
  return unit_exponential(rate[0], shape) / rate[0];
}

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
  void validate() const override { distribution.validate(); }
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
  void validate() const override { distribution.validate(); }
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
};

const Family kFamily([] {
  const Distribution uniform{
      {{"low", "low", "The least value.", {0}}, {"high", "high", "The upper bound.", {1}}},
      draw_uniform};
  const Distribution normal{
      {{"loc", "mu", "The mean.", {0}}, {"scale", "sigma", "The standard deviation.", {1}, true}},
      draw_normal};
  const Distribution exponential{{{"lam", "lam", "The rate: 1 over the mean.", {1}, true}},
                                 draw_exponential};
  define("_random_uniform uniform random_uniform", "Uniform numbers.", FromNumbers(uniform));
  define("_random_normal normal random_normal", "Normal numbers.", FromNumbers(normal));
  define("_random_exponential random_exponential", "Exponential numbers.",
         FromNumbers(exponential));
  define("_random_uniform_like", "Uniform numbers in the shape of data.", LikeData(uniform));
  define("_random_normal_like", "Normal numbers in the shape of data.", LikeData(normal));
  define("_sample_uniform sample_uniform", "Uniform numbers for each pair of bounds.",
         FromArrays(uniform));
  define("_sample_normal sample_normal", "Normal numbers for each mean and deviation.",
         FromArrays(normal));
  define("_sample_exponential sample_exponential", "Exponential numbers for each rate.",
         FromArrays(exponential));
});

}  // namespace
}  // namespace mxrt::ops

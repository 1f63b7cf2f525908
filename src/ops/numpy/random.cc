// mx.np.random, whose parameters are numbers or arrays that broadcast.

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/numpy/shared.h"
#include "ops/random/draw.h"

namespace mxrt::ops {
namespace {

enum class Range : uint8_t { kAny, kNotNegative, kPositive, kChance };

struct Parameter {
  const char* name;
  Range range = Range::kAny;
  /// Without one, it is an input.
  std::optional<double> number{};

  std::string complaint() const {
    return join_text(name, " must be ",
                     range == Range::kChance     ? "from 0 to 1"
                     : range == Range::kPositive ? "above 0"
                                                 : "at least 0");
  }
  Value value(Graph& graph, Value input, DType dtype) const {
    if (number) {
      if (range != Range::kAny && (*number < 0 || (*number == 0 && range == Range::kPositive) ||
                                   (*number > 1 && range == Range::kChance)))
        fail_as(ErrorKind::kValue, complaint());
      return constant(graph, *number, dtype);
    }
    const Value x = cast(input, dtype);
    if (range == Range::kAny) return x;
    Value fits = range == Range::kPositive ? greater(x, 0) : greater_equal(x, 0);
    if (range == Range::kChance) fits = fits * less_equal(x, 1);
    return x * cast(insisting(fits, complaint()), dtype);
  }
};

struct Sampling : Operator {
  std::optional<Ints> size;
  DType dtype = DType::kFloat32;

  void declare_sample(Declaration& d, int64_t arrays) {
    d.attribute("size", &size, "The shape of the sample; by default, that of the parameters.");
    d.hint("ctx");
    d.attribute("dtype", &dtype, "The dtype of the result.");
    d.input("input1", {.typing = Typing::kFree, .present = arrays > 0});
    d.input("input2", {.typing = Typing::kFree, .present = arrays > 1});
    d.output("output", dtype);
  }
  DType working() const { return dtype == DType::kFloat64 ? dtype : DType::kFloat32; }
  Shape shape_for(const Values& parameters, bool size_leads = false) const {
    Shape shape;
    for (const Value parameter : parameters) shape = broadcast_shapes(shape, parameter.shape());
    if (!size) return shape;
    if (size_leads) return joined(*size, shape);
    require(broadcast_shapes(shape, *size) == *size, "parameters of shape ", shape,
            " do not broadcast to size ", size);
    return *size;
  }
};

struct Distribution final : Sampling {
  using Draw = Value (*)(const Values&, const Shape&);
  Distribution(Draw draw, std::vector<Parameter> parameters, bool size_leads = false)
      : draw(draw), parameters(std::move(parameters)), size_leads(size_leads) {}
  Draw draw;
  std::vector<Parameter> parameters;
  bool size_leads;

  void declare(Declaration& d) override {
    for (Parameter& p : parameters) d.attribute(p.name, &p.number, "With None, it is an input.");
    declare_sample(d, std::ranges::count_if(parameters, [](const auto& p) { return !p.number; }));
  }
  Values lower(Call& in) const override {
    Values values;
    size_t next = 0;
    for (const Parameter& p : parameters)
      values.push_back(p.value(in.graph(), p.number ? Value() : in[next++], working()));
    return {cast(draw(values, shape_for(values, size_leads)), dtype)};
  }
};

Value unit_exponential(const Values& like, const Shape& shape) {
  // An exact 0 would make infinities below.
  return maximum(draw_exponential({constant(like[0].graph(), 1, like[0].dtype())}, shape), 0x1p-26);
}

Value scaled_exponential(const Values& p, const Shape& s) { return unit_exponential(p, s) * p[0]; }
Value gumbel(const Values& p, const Shape& s) { return p[0] - log(unit_exponential(p, s)) * p[1]; }
Value logistic(const Values& p, const Shape& s) {
  return p[0] + log(expm1(unit_exponential(p, s))) * p[1];
}
Value laplace(const Values& p, const Shape& s) {
  const Value rise = unit_exponential(p, s);
  return p[0] + (rise - unit_exponential(p, s)) * p[1];
}
Value rayleigh(const Values& p, const Shape& s) { return sqrt(unit_exponential(p, s) * 2) * p[0]; }
Value weibull(const Values& p, const Shape& s) { return power(unit_exponential(p, s), 1 / p[0]); }
Value pareto(const Values& p, const Shape& s) { return expm1(unit_exponential(p, s) / p[0]); }
Value power_law(const Values& p, const Shape& s) { return exp(-unit_exponential(p, s) / p[0]); }

struct Bernoulli final : Sampling {
  Parameter chance{"prob", Range::kChance};
  Parameter logit{"logit"};
  bool is_logit = false;

  const Parameter& used() const { return is_logit ? logit : chance; }
  void declare(Declaration& d) override {
    d.attribute("prob", &chance.number, "The chance of a 1. With None, it is an input.");
    d.attribute("logit", &logit.number, "The same, as the logarithm of the odds.");
    d.attribute("is_logit", &is_logit, "Which of them counts.");
    declare_sample(d, used().number ? 0 : 1);
  }
  Values lower(Call& in) const override {
    const Value p = used().value(in.graph(), used().number ? Value() : in[0], working());
    return {cast(less(random(in.graph(), shape_for({p}), working()), is_logit ? sigmoid(p) : p),
                 dtype)};
  }
};

Value outcomes(Value chances, const Shape& shape) {
  return result_of("_sample_multinomial", {chances},
                   {{"shape", to_text(shape)}, {"dtype", std::string("int64")}});
}

struct Choice final : Operator {
  std::optional<int64_t> count;
  std::optional<Ints> size;
  bool replace = true;
  bool weighted = false;

  void declare(Declaration& d) override {
    d.attribute("a", &count, "How many there are to choose from. With None, an input's length.");
    d.attribute("size", &size, "The shape of the sample.");
    d.hint("ctx");
    d.attribute("replace", &replace, "One may be chosen several times.");
    d.attribute("weighted", &weighted, "The last input holds the chances.");
    d.input("input1", {.typing = Typing::kFree, .present = !count || weighted});
    d.input("input2", {.typing = Typing::kFree, .present = !count && weighted});
    d.output("output", DType::kInt64);
  }
  Values lower(Call& in) const override {
    const int64_t choices = count ? *count : in[0].size(0);
    const Shape shape = size.value_or(Shape());
    const int64_t wanted = element_count(shape);
    if (choices < (replace ? std::min<int64_t>(wanted, 1) : wanted))
      fail_as(ErrorKind::kValue, wanted, " cannot be chosen from ", choices);
    if (replace && !weighted)
      return {mod(random(in.graph(), shape, DType::kInt64), static_cast<double>(choices))};
    const Value chances = weighted ? cast(in.inputs().back(), DType::kFloat64)
                                   : constant(in.graph(), 1, DType::kFloat64, {choices});
    expect_shape("p", chances, {choices}, "a");
    if (replace) return {outcomes(chances, shape)};
    // Each waits an exponential time, with its chance as the rate. The first ones win.
    const Value order = arg_sort(draw_exponential({chances}, {choices}), 0, false);
    return {reshape(slice_axis(order, 0, 0, wanted), shape)};
  }
};

struct Multinomial final : Operator {
  int64_t trials = 0;
  std::string chances = "None";
  std::optional<Ints> size;

  void declare(Declaration& d) override {
    d.attribute("n", &trials, "The number of trials.", kRequired);
    d.attribute("pvals", &chances, "The chance of each outcome. With None, they are an input.");
    d.attribute("size", &size, "The shape of the sample.");
    d.input("a", {.typing = Typing::kFree, .present = chances == "None"});
    d.output("output", DType::kInt64);
  }
  Value given(const Call& in) const {
    if (chances == "None") return cast(in[0], DType::kFloat64);
    std::vector<double> numbers;
    assign(&numbers, chances);
    Values parts{constant(in.graph(), 0, DType::kFloat64, {0})};
    for (const double p : numbers) parts.push_back(constant(in.graph(), p, DType::kFloat64, {1}));
    return concat(parts, 0);
  }
  Values lower(Call& in) const override {
    const Value all = given(in);
    require(all.rank() == 1 && all.size() > 0, "pvals must be a vector that is not empty");
    const Value most = slice_axis(all, 0, 0, all.size() - 1);
    const Value rest = 1 - sum(most, {0});  // as in NumPy, the last outcome has what is left
    const Value sound = insisting(greater(rest, -1e-6), "pvals must not add up to more than 1");
    const Value p = concat({most, relu(rest) * cast(sound, DType::kFloat64)}, 0);
    const Shape shape = size.value_or(Shape());
    const Value none = constant(in.graph(), 0, DType::kInt64, joined(shape, {p.size()}));
    return {put_along(none, outcomes(p, joined(shape, {trials})),
                      constant(in.graph(), 1, DType::kInt64), -1, Combine::kAdd)};
  }
};

const Family kFamily([] {
  const auto sampler = [](std::string_view name, const Distribution& distribution) {
    define(join_text("_npi_", name), "Draws from the distribution of that name.", distribution);
  };
  const Parameter scale{"scale", Range::kNotNegative};
  const Parameter exponent{"a", Range::kPositive};
  sampler("uniform", {draw_uniform, {{"low"}, {"high"}}});
  sampler("uniform_n", {draw_uniform, {{"low"}, {"high"}}, true});
  sampler("normal", {draw_normal, {{"loc"}, scale}});
  sampler("normal_n", {draw_normal, {{"loc"}, scale}, true});
  sampler("gamma", {draw_gamma, {{"shape", Range::kPositive}, {"scale", Range::kPositive}}});
  sampler("gumbel", {gumbel, {{"loc"}, scale}});
  sampler("laplace", {laplace, {{"loc"}, scale}});
  sampler("logistic", {logistic, {{"loc"}, scale}});
  sampler("exponential", {scaled_exponential, {scale}});
  sampler("rayleigh", {rayleigh, {scale}});
  sampler("weibull", {weibull, {exponent}});
  sampler("pareto", {pareto, {exponent}});
  sampler("powerd", {power_law, {exponent}});
  define<Bernoulli>("_npi_bernoulli", "1 with some chance, and otherwise 0.");
  define<Choice>("_npi_choice", "Random positions in a list.");
  define<Multinomial>("_npi_multinomial", "How often each outcome comes up in some trials.");
});

}  // namespace
}  // namespace mxrt::ops

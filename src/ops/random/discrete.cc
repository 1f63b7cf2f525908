// Samplers of whole numbers and of orders.

#include <bit>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Built from halves, because a constant is a double and would round.
Value exact_integer(Graph& graph, int64_t number) {
  constexpr int64_t kHalf = int64_t{1} << 32;
  const int64_t high = number / kHalf;
  return constant(graph, static_cast<double>(high * kHalf), DType::kInt64) +
         static_cast<double>(number % kHalf);
}

struct RandomInteger final : Shaped {
  int64_t low = 0;
  int64_t high = 0;
  std::optional<DType> dtype;

  DType result() const { return dtype.value_or(DType::kInt32); }

  void declare(Declaration& d) override {
    d.attribute("low", &low, "The least value.", kRequired);
    d.attribute("high", &high, "One more than the greatest value.", kRequired);
    declare_shape(d);
    d.attribute("dtype", &dtype, "int32, which is the default, or int64.");
    d.output("output", result());
  }
  void validate() const override {
    int64_t range = 0;
    require(low < high && !__builtin_sub_overflow(high, low, &range),
            "high must exceed low, by less than 2^63, but low is ", low, " and high is ", high);
    require(result() == DType::kInt32 || result() == DType::kInt64,
            "dtype must be int32 or int64, not ", result());
    require(result() == DType::kInt64 || (low >= INT32_MIN && high - 1 <= INT32_MAX),
            "the range from ", low, " to ", high, " does not fit in int32. Pass dtype='int64'.");
  }
  Values lower(Call& in) const override {
    const Value bits = random(in.graph(), shape, DType::kInt64);
    const Value offset = mod(bits, exact_integer(in.graph(), high - low));
    return {cast(offset + exact_integer(in.graph(), low), result())};
  }
};

/// The running sums along the rows of a matrix, by doubling the reach in each pass.
Value running_sums(Value x) {
  for (int64_t reach = 1; reach < x.size(1); reach *= 2)
    x = x + pad(slice_axis(x, 1, 0, x.size(1) - reach), {0, reach}, {0, 0});
  return x;
}

/// For each target, the first column of its row of `rising` that exceeds it, or else the last.
Value bisect(Value rising, Value targets) {
  const int64_t last = rising.size(1) - 1;
  Value found = constant(rising.graph(), 0, DType::kInt64, targets.shape());
  for (uint64_t step = std::bit_floor(static_cast<uint64_t>(last)); step > 0; step /= 2) {
    const Value further = minimum(found + static_cast<double>(step), static_cast<double>(last));
    const Value passed = less_equal(take_along(rising, further - 1, 1), targets);
    found = select(cast(passed, DType::kInt64), further, found);
  }
  return found;
}

struct Multinomial final : Operator {
  Ints shape;
  bool get_prob = false;
  DType dtype = DType::kInt32;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of the sample for each distribution.");
    d.attribute("get_prob", &get_prob, "Also return the log-probabilities of the draws.");
    d.attribute("dtype", &dtype, "The dtype of the draws.");
    d.input("data");
    d.output(get_prob ? "output0" : "output", dtype);
    if (get_prob) d.output("output1");
  }
  /// The count up to which the dtype holds every whole number.
  int64_t capacity() const {
    if (dtype == DType::kFloat32) return int64_t{1} << 24;
    if (dtype == DType::kFloat16) return 2048;
    if (dtype == DType::kUint8) return 256;
    require(dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kFloat64,
            "draws cannot have dtype ", dtype);
    return INT32_MAX;
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    const Shape batch = without_axis(in[0].shape(), -1);
    const int64_t outcomes = in[0].size(-1);
    require(outcomes >= 1 && outcomes <= capacity(), "dtype ", dtype, " can number 1 to ",
            capacity(), " outcomes, but data has ", outcomes);
    const Value chances = reshape(in[0], {element_count(batch), outcomes});
    const Value sums = running_sums(cast(stop_gradient(chances), DType::kFloat64));
    const Value unit = random(in.graph(), {sums.size(0), element_count(shape)}, DType::kFloat64);
    const Value drawn = bisect(sums, unit * slice_axis(sums, 1, outcomes - 1, outcomes));
    Values outputs{cast(drawn, dtype)};
    if (get_prob) outputs.push_back(log(take_along(chances, drawn, 1)));
    for (Value& output : outputs) output = reshape(output, joined(batch, shape));
    return outputs;
  }
};

struct Shuffle final : ShapePreserving {
  void declare(Declaration& d) override { d.input("data"); }
  Values lower(Call& in) const override {
    const Value keys = random(in.graph(), {in[0].size(0)}, DType::kFloat64);
    return {take(in[0], arg_sort(keys, 0, false), 0)};
  }
};

const Family kFamily([] {
  define<RandomInteger>("_random_randint random_randint", "Uniform whole numbers.");
  define<Multinomial>("_sample_multinomial sample_multinomial",
                      "Draws outcomes with the chances that the last axis of data holds.");
  define<Shuffle>("_shuffle shuffle", "The slices along the first axis, in random order.");
});

}  // namespace
}  // namespace mxrt::ops

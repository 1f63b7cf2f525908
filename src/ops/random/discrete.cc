// Samplers of whole numbers and of orders.

#include <cmath>
#include <numeric>
#include <random>
#include <unordered_set>

#include "ir/host.h"
#include "ops/tensor/bisect.h"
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
    const Value sums = cumulative_sum(cast(stop_gradient(chances), DType::kFloat64), 1);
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
    // A sort stays on the device, but is worth more than a visit to the host only while it is
    // short.
    constexpr int64_t kMostToSort = 16384;
    const int64_t count = in[0].size(0);
    if (count <= kMostToSort)
      return {take(in[0], arg_sort(random(in.graph(), {count}, DType::kFloat64), 0, false), 0)};
    const auto permute = [](const HostArrays& seed, const HostArrays& out) {
      const std::span<int64_t> order = out[0].as<int64_t>();
      std::iota(order.begin(), order.end(), 0);
      std::ranges::shuffle(order, std::mt19937_64(seed[0].as<int64_t>()[0]));
    };
    const Value seed = random(in.graph(), {1}, DType::kInt64);
    return {take(in[0], on_host({seed}, DType::kInt64, {{count}}, permute)[0], 0)};
  }
};

struct UniqueZipfian final : Operator {
  int64_t range_max = 0;
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("range_max", &range_max, "The number of classes.", kRequired);
    d.attribute("shape", &shape, "The number of samples, and of classes in each.", kRequired);
    d.output("output0", DType::kInt64);
    d.output("output1", DType::kInt64);
  }
  void validate() const override {
    require(shape.size() == 2 && shape[1] <= range_max,
            "shape must hold two sizes, the second at "
            "most range_max=",
            range_max, ", but is ", shape);
  }
  Values lower(Call& in) const override {
    const auto draw = [span = std::log(range_max)](const HostArrays& seed, const HostArrays& out) {
      std::mt19937_64 bits(seed[0].as<int64_t>()[0]);
      std::uniform_real_distribution<double> exponent(0, span);
      int64_t* next = out[0].as<int64_t>().data();
      for (int64_t& trials : out[1].as<int64_t>()) {
        std::unordered_set<int64_t> seen;
        for (trials = 0; std::ssize(seen) < out[0].size(1); ++trials) {
          const int64_t drawn = std::llround(std::exp(exponent(bits))) - 1;
          if (seen.insert(drawn).second) *next++ = drawn;
        }
      }
    };
    return on_host({random(in.graph(), {1}, DType::kInt64)}, DType::kInt64, {shape, {shape[0]}},
                   draw);
  }
};

const Family kFamily([] {
  define<UniqueZipfian>("_sample_unique_zipfian",
                        "Rows of distinct log-uniform classes, and the draws that each row took.");
  define<RandomInteger>("_random_randint random_randint", "Uniform whole numbers.");
  define<Multinomial>("_sample_multinomial sample_multinomial",
                      "Draws outcomes with the chances that the last axis of data holds.");
  define<Shuffle>("_shuffle shuffle", "The slices along the first axis, in random order.");
});

}  // namespace
}  // namespace mxrt::ops

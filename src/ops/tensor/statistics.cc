// Operators that summarize or test the elements of whole arrays.

#include <cmath>

#include "ops/tensor/bisect.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Whether no flag is set, as one float32.
Value none_of(Value flags) { return equal(sum(cast(flat(flags), DType::kFloat32), {0}), 0); }

struct Moments final : Operator {
  std::optional<Ints> axes;
  bool keepdims = false;

  void declare(Declaration& d) override {
    d.attribute("axes", &axes, "The axes to reduce; all by default.");
    d.attribute("keepdims", &keepdims, "Keep the reduced axes, with size 1.");
    d.input("data");
    d.outputs(2);
  }
  Values lower(Call& in) const override {
    const Value x = as_real(in[0]);
    const Ints reduced = axes && !axes->empty() ? *axes : axis_range(0, x.rank());
    const Value average = mean(x, reduced);
    Values outputs{average, mean(square(x - average), reduced)};
    for (Value& output : outputs)
      output = cast(keepdims ? output : squeeze(output, reduced), in[0].dtype());
    return outputs;
  }
};

struct Histogram final : Operator {
  std::optional<int64_t> bin_cnt;
  std::vector<double> range;

  void declare(Declaration& d) override {
    d.attribute("bin_cnt", &bin_cnt, "The number of equal bins, if their edges are not an input.");
    d.attribute("range", &range, "With bin_cnt: the first and the last edge.");
    d.input("data");
    d.input("bins", {.present = !bin_cnt});
    d.output("output0", DType::kInt64);
    d.output("output1");
  }
  void validate() const override {
    require(bin_cnt.has_value() != range.empty(), "bin_cnt and range must be given together");
    if (!bin_cnt) return;
    expect_positive("bin_cnt", *bin_cnt);
    require(range.size() == 2 && range[0] <= range[1] && std::isfinite(range[1] - range[0]),
            "range must hold two finite numbers in order, but is ", range);
  }
  double low() const { return range[0] - (range[0] == range[1] ? 0.5 : 0); }
  double high() const { return range[1] + (range[0] == range[1] ? 0.5 : 0); }
  double last() const { return static_cast<double>(bin_cnt.value_or(1)); }
  double width() const { return (high() - low()) / last(); }

  /// For a float64 index.
  Value even_edge(Value index, DType dtype) const {
    return cast(select(equal(index, last()), high(), index * width() + low()), dtype);
  }
  /// Unless rounding may make edges coincide, a bin can be computed. Its two edges then correct it.
  bool can_compute_bins() const {
    return bin_cnt && width() > 1e-6 * std::max({std::abs(low()), std::abs(high()), 1e-30});
  }
  Value computed_bins(Value x) const {
    const Value nearest = saturate((cast(x, DType::kFloat64) - low()) * (1 / width()), 0, last());
    const Value is_below = cast(less(x, even_edge(nearest, x.dtype())), DType::kFloat64);
    return cast(saturate(nearest - is_below, 0, last() - 1), DType::kInt64);
  }
  Values lower(Call& in) const override {
    const Value x = as_real(flat(in[0]));
    const Value edges =
        bin_cnt ? even_edge(cast(iota(in.graph(), *bin_cnt + 1), DType::kFloat64), x.dtype())
                : as_real(in[1]);
    require(edges.rank() == 1 && edges.size() >= 2, "bins has shape ", edges.shape(),
            ", but must be a vector of at least 2 edges");
    const int64_t count = edges.size() - 1;
    const Value bin =
        can_compute_bins()
            ? computed_bins(x)
            : bisect(expand_dims(slice_axis(edges, 0, 1, count + 1), 0), expand_dims(x, 0));
    const Value inside =
        greater_equal(x, slice_at(edges, 0, 0)) * less_equal(x, slice_at(edges, 0, count));
    const Value zeros = constant(in.graph(), 0, DType::kInt64, {count});
    return {put(zeros, flat(bin), cast(inside, DType::kInt64), 0, Combine::kAdd),
            cast(stop_gradient(edges), in[0].dtype())};
  }
};

struct AllFinite final : Operator {
  explicit AllFinite(bool several) : several(several) {}
  bool several;
  int64_t count = 1;
  bool init_output = true;

  void declare(Declaration& d) override {
    if (several) d.input_count("num_arrays", &count);
    d.attribute("init_output", &init_output, "Without this, a 0 that out already holds stays.");
    if (several) {
      d.inputs("array_", count);
    } else {
      d.input("data");
    }
    d.output("output", DType::kFloat32);
  }
  void validate() const override {
    require(init_output, "init_output=False needs the function of mx.nd, and an array for out");
  }
  Values lower(Call& in) const override {
    Value all = constant(in.graph(), 1, DType::kFloat32, {1});
    for (const Value x : in.inputs()) all = all * none_of(is_nan(x - x));
    return {all};
  }
};

struct AllClose final : Operator {
  Scalar rtol{1e-5};
  Scalar atol{1e-8};
  bool equal_nan = true;

  void declare(Declaration& d) override {
    d.attribute("rtol", &rtol, "The difference allowed, as a share of the magnitude of b.");
    d.attribute("atol", &atol, "The difference allowed besides.");
    d.attribute("equal_nan", &equal_nan, "Count two NaNs as close.");
    d.input("a");
    d.input("b");
    d.output("output", DType::kUint8);
  }
  Values lower(Call& in) const override {
    expect_shape("b", in[1], in[0].shape(), "a");
    const Value a = as_real(in[0]);
    const Value b = as_real(in[1]);
    const Value allowed = in.scalar(atol, b.dtype()) + in.scalar(rtol, b.dtype()) * abs(b);
    const Value close = select(is_nan(b - b), equal(a, b), less_equal(abs(a - b), allowed));
    const Value passed = equal_nan ? close + is_nan(a) * is_nan(b) : close;
    return {cast(reshape(none_of(equal(passed, 0)), {}), DType::kUint8)};
  }
};

const Family kFamily([] {
  define<Moments>("moments", "The mean and the variance.");
  define<Histogram>("_histogram", "The number of elements in each bin, and the bins' edges.");
  define("all_finite", "1 if no element is infinite or NaN, else 0.", AllFinite(false));
  define("multi_all_finite", "1 if no element of any input is infinite or NaN, else 0.",
         AllFinite(true));
  define<AllClose>("_contrib_allclose", "1 if each element of a is near that of b, else 0.");
});

}  // namespace
}  // namespace mxrt::ops

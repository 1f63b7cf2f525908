// Operators that reduce axes.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Reducing : Operator {
  std::optional<Ints> axis;
  bool keepdims = false;
  bool exclude = false;

  void declare_axis(Declaration& d) {
    d.attribute("axis", &axis, "The axes to reduce; all by default.");
  }
  void declare_keepdims(Declaration& d) {
    d.attribute("keepdims", &keepdims, "Keep the reduced axes, with size 1.");
  }

  /// An empty tuple means all axes, which is not what it means to NumPy.
  Ints axes(int64_t rank) const {
    Ints others = axis_range(0, rank);
    if (!axis || axis->empty()) return others;
    for (const int64_t given : *axis) {
      require(erase(others, normalize_axis(given, rank)) == 1, "axis ", axis,
              " names one axis twice");
    }
    return exclude ? others : *axis;
  }
  Values finish(Value reduced, const Ints& axes) const {
    return {keepdims ? reduced : squeeze(reduced, axes)};
  }
};

using ReduceFn = Value (*)(Value, const Ints&);

template <Reducer kReducer>
Value reduce_by(Value x, const Ints& axes) {
  return reduce(kReducer, x, axes);
}
Value nan_sum(Value x, const Ints& axes) { return sum(select(is_nan(x), 0, x), axes); }
Value nan_product(Value x, const Ints& axes) {
  return reduce(Reducer::kProduct, select(is_nan(x), 1, x), axes);
}

struct Reduction final : Reducing {
  explicit Reduction(ReduceFn fn) : fn(fn) {}
  ReduceFn fn;

  void declare(Declaration& d) override {
    declare_axis(d);
    declare_keepdims(d);
    d.attribute("exclude", &exclude, "Reduce the axes that axis does not name.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Ints reduced = axes(in[0].rank());
    return finish(fn(in[0], reduced), reduced);
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape shape = shapes.inputs[0];
    if (!shape) return;
    constexpr int64_t kDropped = -2;
    const int64_t rank = std::ssize(*shape);
    for (const int64_t reduced : axes(rank))
      (*shape)[normalize_axis(reduced, rank)] = keepdims ? 1 : kDropped;
    erase(*shape, kDropped);
    if (!shape->empty()) merge(shapes.outputs[0], shape);
  }
};

struct CumulativeSum final : Operator {
  std::optional<int64_t> axis;
  std::optional<DType> dtype;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to sum along; by default, a is flattened.");
    d.attribute("dtype", &dtype, "The dtype of the result; by default, that of a.");
    d.input("a");
    d.output("output", dtype);
  }
  Values lower(Call& in) const override {
    const Value x = cast(in[0], result(in[0].dtype()));
    return {cumulative_sum(axis ? x : flat(x), axis.value_or(0))};
  }
  DType result(DType own) const {
    return dtype.value_or(own == DType::kBool ? DType::kInt64 : own);
  }
  bool complete_types(PartialTypes& types) const override {
    if (types.inputs[0] != DType::kBool) return false;
    types.outputs[0] = result(DType::kBool);
    return true;
  }
};

struct Norm final : Reducing {
  int64_t ord = 2;
  std::optional<DType> out_dtype;

  void declare(Declaration& d) override {
    d.attribute("ord", &ord, "1 for the sum of magnitudes, 2 for the Euclidean length.");
    declare_axis(d);
    d.attribute("out_dtype", &out_dtype, "The dtype of the result; by default, that of data.");
    declare_keepdims(d);
    d.input("data");
    d.output("output", out_dtype);
  }
  void validate() const override { require(ord == 1 || ord == 2, "ord must be 1 or 2, not ", ord); }
  Values lower(Call& in) const override {
    const Ints reduced = axes(in[0].rank());
    // In float32 the squares overflow long before the length does.
    const Value x = cast(in[0], DType::kFloat64);
    const Value norm = ord == 1 ? sum(abs(x), reduced) : sqrt(sum(square(x), reduced));
    return finish(cast(norm, out_dtype.value_or(in[0].dtype())), reduced);
  }
};

struct ArgExtreme final : Operator {
  explicit ArgExtreme(Reducer reducer) : reducer(reducer) {}
  Reducer reducer;
  std::optional<int64_t> axis;
  bool keepdims = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to search; by default, data is flattened.");
    d.attribute("keepdims", &keepdims, "Keep the searched axes, with size 1.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    return {cast(first_extreme(reducer, in[0], axis, keepdims), in[0].dtype())};
  }
};

struct ArgmaxChannel final : Operator {
  void declare(Declaration& d) override { d.input("data"); }
  Values lower(Call& in) const override {
    expect_rank("data", in[0].shape(), 2);
    return {cast(squeeze(arg_reduce(Reducer::kMax, in[0], 1), {1}), in[0].dtype())};
  }
};

const Family kFamily([] {
  define("sum sum_axis", "The sum.", Reduction(sum));
  define("mean", "The mean.", Reduction(mean));
  define("prod", "The product.", Reduction(reduce_by<Reducer::kProduct>));
  define("max max_axis", "The largest element.", Reduction(reduce_by<Reducer::kMax>));
  define("min min_axis", "The smallest element.", Reduction(reduce_by<Reducer::kMin>));
  define("nansum", "The sum of what is not NaN.", Reduction(nan_sum));
  define("nanprod", "The product of what is not NaN.", Reduction(nan_product));
  define<CumulativeSum>("_np_cumsum cumsum", "The sum of each element and those before it.");
  define<Norm>("norm", "The L1 or L2 norm of the elements.");
  define("argmax", "The position of the first largest element, in the dtype of data.",
         ArgExtreme(Reducer::kMax));
  define("argmin", "The position of the first smallest element, in the dtype of data.",
         ArgExtreme(Reducer::kMin));
  define<ArgmaxChannel>("argmax_channel", "The position of the first largest element on axis 1.");
});

}  // namespace
}  // namespace mxrt::ops

// Reductions by NumPy's rules.

#include <algorithm>

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

struct Reducing : Promoting {
  std::optional<Ints> axis;
  std::optional<DType> dtype;
  bool keepdims = false;

  void declare_axes(Declaration& d, bool with_dtype) {
    d.attribute("axis", &axis, "The axes to reduce; all by default.");
    if (with_dtype) d.attribute("dtype", &dtype, "The dtype of the result.");
    d.attribute("keepdims", &keepdims, "Keep the reduced axes, with size 1.");
  }
  virtual Value reduced(const Values& x, const Ints& axes) const = 0;
  Values compute(const Call& /*in*/, const Values& x) const override {
    // A scalar may be reduced as if it had one axis.
    const bool is_none = x[0].rank() == 0 && (axis == Ints{0} || axis == Ints{-1});
    const Ints axes = is_none ? Ints() : chosen_axes(axis, x[0].rank());
    const Value result = reduced(x, axes);
    return {keepdims ? result : squeeze(result, axes)};
  }
};

double count_of(Value x, const Ints& axes) {
  return static_cast<double>(element_count(sizes_of(x, axes)));
}

struct Fold final : Reducing {
  explicit Fold(Reducer reducer) : reducer(reducer) {}
  Reducer reducer;
  std::optional<double> initial;

  bool accumulates() const { return reducer == Reducer::kSum || reducer == Reducer::kProduct; }
  void declare(Declaration& d) override {
    declare_axes(d, accumulates());
    d.attribute("initial", &initial, "One more element.");
    operands(d, "a");
  }
  DType result_dtype(DType common) const override {
    return dtype.value_or(accumulates() && common == DType::kBool ? DType::kInt64 : common);
  }
  Value reduced(const Values& x, const Ints& axes) const override {
    const DType target = result_dtype(x[0].dtype());
    const DType working = promoted(x[0].dtype(), target);
    const Value result = reduce(reducer, cast(x[0], working), axes);
    if (!initial) return result;
    if (accumulates()) return reducer == Reducer::kSum ? result + *initial : result * *initial;
    return reducer == Reducer::kMax ? maximum(result, *initial) : minimum(result, *initial);
  }
};

struct Truth final : Reducing {
  explicit Truth(bool of_all) : of_all(of_all) {}
  bool of_all;

  void declare(Declaration& d) override {
    declare_axes(d, false);
    operands(d, "data");
  }
  DType result_dtype(DType /*common*/) const override { return DType::kBool; }
  Value reduced(const Values& x, const Ints& axes) const override {
    const Value count = sum(cast(not_equal(x[0], 0), DType::kInt64), axes);
    return of_all ? equal(count, count_of(x[0], axes)) : count;
  }
};

struct Mean final : Reducing {
  void declare(Declaration& d) override {
    declare_axes(d, true);
    d.hint("initial");
    operands(d, "a");
  }
  DType result_dtype(DType common) const override { return dtype.value_or(fractional(common)); }
  Value reduced(const Values& x, const Ints& axes) const override {
    const DType target = result_dtype(x[0].dtype());
    const double count = count_of(x[0], axes);
    if (!is_float(target) && !is_float(x[0].dtype()))
      return as_real(sum(cast(x[0], target), axes)) / count;
    return sum(as_real(cast(x[0], target == DType::kFloat64 ? target : x[0].dtype())), axes) /
           count;
  }
};

struct Spread final : Reducing {
  explicit Spread(bool is_root) : is_root(is_root) {}
  bool is_root;
  int64_t ddof = 0;

  void declare(Declaration& d) override {
    declare_axes(d, true);
    d.attribute("ddof", &ddof, "Is taken off the count.");
    operands(d, "a");
  }
  DType result_dtype(DType common) const override { return dtype.value_or(fractional(common)); }
  Value reduced(const Values& x, const Ints& axes) const override {
    const Value a = as_real(dtype == DType::kFloat64 ? cast(x[0], DType::kFloat64) : x[0]);
    const double count = std::max(count_of(a, axes) - static_cast<double>(ddof), 0.0);
    const Value variance = sum(square(a - mean(a, axes)), axes) / count;
    return is_root ? sqrt(variance) : variance;
  }
};

struct Average final : Promoting {
  std::optional<Ints> axis;
  bool returned = false;
  bool weighted = true;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axes to reduce; all by default.");
    d.attribute("returned", &returned, "Also return the sum of the weights.");
    d.attribute("weighted", &weighted, "There are weights.");
    operands(d, weighted ? "a weights" : "a");
    if (returned) d.outputs(2);
  }
  DType result_dtype(DType common) const override { return fractional(common); }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Value a = as_real(x[0]);
    const Ints axes = chosen_axes(axis, a.rank());
    Value weights = weighted ? as_real(x[1]) : full_like(a, 1);
    if (weights.shape() != a.shape()) {
      require(axis && axes.size() == 1 && weights.shape() == sizes_of(a, axes), "weights of shape ",
              weights.shape(), " fit neither a, of shape ", a.shape(),
              ", nor one axis that is given");
      weights = broadcast_to(along_axis(weights, axes[0], a.rank()), a.shape());
    }
    const Value total = sum(weights, axes);
    Values results{squeeze(sum(a * weights, axes) / total, axes)};
    if (returned) results.push_back(stop_gradient(squeeze(total, axes)));
    return results;
  }
};

struct Search final : Promoting {
  explicit Search(Reducer reducer) : reducer(reducer) {}
  Reducer reducer;
  std::optional<int64_t> axis;
  bool keepdims = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to search; by default, data is flattened.");
    d.attribute("keepdims", &keepdims, "Keep the searched axes, with size 1.");
    operands(d, "data");
  }
  DType result_dtype(DType /*common*/) const override { return DType::kInt64; }
  Values compute(const Call& /*in*/, const Values& x) const override {
    return {first_extreme(reducer, x[0], x[0].rank() == 0 ? std::nullopt : axis, keepdims)};
  }
};

struct Percentile final : Reducing {
  std::string interpolation = "linear";
  std::optional<double> q;

  void declare(Declaration& d) override {
    declare_axes(d, false);
    d.attribute("interpolation", &interpolation, "What lies between two elements.", Need::kOptional,
                "higher|linear|lower|midpoint|nearest");
    d.attribute("q_scalar", &q, "The percentage, if it is not an input.");
    operands(d, q ? "a" : "a q");
  }
  bool stands_apart(size_t input) const override { return input == 1; }
  DType result_dtype(DType common) const override { return fractional(common); }

  /// The percentages are on a new last axis.
  Value reduced(const Values& x, const Ints& axes) const override {
    const Ints others = other_axes(axes, x[0].rank());
    const Value rows =
        reshape(transpose(as_real(x[0]), joined(others, axes)),
                joined(sizes_of(x[0], others), {element_count(sizes_of(x[0], axes))}));
    require(rows.size(-1) > 0, "an empty array has no percentiles");
    const Value sorted = result_of("sort", {rows});
    Value given = q ? constant(rows.graph(), *q, DType::kFloat64) : cast(x[1], DType::kFloat64);
    const Value is_sound = greater_equal(given, 0) * less_equal(given, 100);
    given = given * cast(insisting(is_sound, "percentiles lie from 0 to 100"), DType::kFloat64);
    const Value place = flat(given) / 100 * (length_of(rows, -1) - 1);
    const Value below = take(sorted, floor(place), -1);
    const Value above = take(sorted, ceil(place), -1);
    Value share = place - floor(place);
    if (interpolation == "nearest") share = result_of("_npi_around", {place}) - floor(place);
    if (interpolation == "midpoint") share = full_like(share, 0.5);
    if (interpolation == "lower" || interpolation == "higher")
      share = full_like(share, interpolation == "higher" ? 1 : 0);
    share = cast(share, rows.dtype());
    const Value between = select(equal(share, 1), above, below + (above - below) * share);
    const Value largest = slice_at(sorted, -1, rows.size(-1) - 1);
    return select(is_nan(largest), largest, select(share, between, below));
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Ints axes = chosen_axes(axis, x[0].rank());
    const Value found = reduced(x, axes);
    Shape shape = x[0].shape();
    for (const int64_t gone : axes) shape[gone] = 1;
    if (!keepdims) shape = without_axis(found.shape(), -1);
    return {reshape(transpose(found, joined({found.rank() - 1}, axis_range(0, found.rank() - 1))),
                    joined(q ? Shape() : x[1].shape(), shape))};
  }
};

const Family kFamily([] {
  define("_np_sum", "The sum.", Fold(Reducer::kSum));
  define("_np_prod _np_product", "The product.", Fold(Reducer::kProduct));
  define("_np_max _np_amax", "The largest element.", Fold(Reducer::kMax));
  define("_np_min _np_amin", "The smallest element.", Fold(Reducer::kMin));
  define("_np_all", "Whether no element is zero.", Truth(true));
  define("_np_any _np_sometrue", "Whether some element is not zero.", Truth(false));
  define<Mean>("_npi_mean", "The mean.");
  define("_npi_var", "The variance.", Spread(false));
  define("_npi_std", "The standard deviation.", Spread(true));
  define<Average>("_npi_average", "The weighted mean.");
  define("_npi_argmax", "The position of the first largest element.", Search(Reducer::kMax));
  define("_npi_argmin", "The position of the first smallest element.", Search(Reducer::kMin));
  define<Percentile>("_npi_percentile", "The value below which a percentage of the elements lie.");
});

}  // namespace
}  // namespace mxrt::ops

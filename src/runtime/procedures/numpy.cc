// The operators of mx.np whose shapes depend on values.

#include <algorithm>

#include "ops/numpy/shared.h"
#include "runtime/call/compute.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"
#include "runtime/procedures/procedure.h"

namespace mxrt {
namespace {

using ops::kAnyDType;
using Results = std::vector<NDArray>;

/// Its calls are in NumPy-shape mode.
struct NumpyProcedure : Procedure {
  virtual Results results(const Results& in, Context context) const = 0;
  Results run(const Results& in, Context context) const final {
    const StateScope scope;
    thread_state().numpy_shape = true;
    return results(in, context);
  }
};

NDArray reshaped(const NDArray& array, const Shape& shape) {
  return invoke("_np_reshape", {array}, {{"newshape", to_text(shape)}})[0];
}

NDArray flattened(const NDArray& array) { return reshaped(array, {array.type().size()}); }

NDArray taken(const NDArray& array, const Ints& places, int64_t axis) {
  return invoke("take", {array, upload(places, array.context())}, {{"axis", axis}})[0];
}

struct Nonzero final : NumpyProcedure {
  void declare(ops::Declaration& d) override {
    d.input("x", kAnyDType);
    d.output("output", DType::kInt64);
  }
  Results results(const Results& in, Context context) const override {
    const Shape shape = in[0].shape().empty() ? Shape{1} : in[0].shape();
    const Ints places = nonzero_rows(flattened(in[0]));
    const Ints strides = row_major_strides(shape);
    Ints coordinates;
    for (const int64_t place : places) {
      for (size_t axis = 0; axis < shape.size(); ++axis)
        coordinates.push_back(place / strides[axis] % shape[axis]);
    }
    return {upload(coordinates, context).view(0, {std::ssize(places), std::ssize(shape)})};
  }
};

struct Unique final : NumpyProcedure {
  bool return_index = false;
  bool return_inverse = false;
  bool return_counts = false;
  std::optional<int64_t> axis;

  void declare(ops::Declaration& d) override {
    d.attribute("return_index", &return_index, "Also give where each first occurs.");
    d.attribute("return_inverse", &return_inverse, "Also give which of them each element is.");
    d.attribute("return_counts", &return_counts, "Also give how often each occurs.");
    d.attribute("axis", &axis, "The axis whose slices are compared; by default, elements are.");
    d.input("data");
    d.output("output0");
    for (const auto& [wanted, name] : {std::pair{return_index, "output1"},
                                       {return_inverse, "output2"},
                                       {return_counts, "output3"}}) {
      if (wanted) d.output(name, DType::kInt64);
    }
  }
  /// The order that sorts the slices, and then for each whether it differs from the one before.
  static ir::Value sorted_runs(ir::Value x, int64_t along) {
    const int64_t count = x.size(along);
    const Ints others = ops::other_axes({normalize_axis(along, x.rank())}, x.rank());
    const ir::Value rows =
        reshape(transpose(x, ops::joined({along}, others)), {count, x.size() / count});
    ir::Value order = iota(x.graph(), count);
    for (int64_t column = rows.size(1) - 1; column >= 0; --column) {
      const ir::Value keys = take(ops::flat(ops::slice_at(rows, 1, column)), order, 0);
      order = take(order, arg_sort(keys, 0, false), 0);
    }
    const ir::Value sorted = take(rows, order, 0);
    const ir::Value differs =
        not_equal(slice_axis(sorted, 0, 1, count), slice_axis(sorted, 0, 0, count - 1));
    return ir::concat({order, constant(x.graph(), 1, DType::kInt64, {1}),
                       ops::flat(sum(cast(differs, DType::kInt64), {1}))},
                      0);
  }
  Results results(const Results& in, Context context) const override {
    const NDArray data = axis ? in[0] : flattened(in[0]);
    const int64_t along = normalize_axis(axis.value_or(0), std::ssize(data.shape()));
    const int64_t count = data.shape()[along];
    const auto find = [&](const ir::Values& x) { return sorted_runs(x[0], along); };
    const Ints runs =
        count == 0 ? Ints() : download_integers(compute("unique", {data}, {along}, find));
    Ints firsts;
    Ints counts;
    Ints inverse(count);
    for (int64_t i = 0; i < count; ++i) {
      if (runs[count + i] != 0) {
        firsts.push_back(runs[i]);
        counts.push_back(0);
      }
      ++counts.back();
      inverse[runs[i]] = std::ssize(firsts) - 1;
    }
    Results all{taken(data, firsts, along)};
    if (return_index) all.push_back(upload(firsts, context));
    if (return_inverse) all.push_back(upload(inverse, context));
    if (return_counts) all.push_back(upload(counts, context));
    return all;
  }
};

struct BinCount final : NumpyProcedure {
  int64_t minlength = 0;
  bool has_weights = false;

  void declare(ops::Declaration& d) override {
    d.attribute("minlength", &minlength, "The least number of bins.");
    d.attribute("has_weights", &has_weights, "Add up weights instead of counting.");
    d.input("data", kAnyDType);
    d.input("weights", {.present = has_weights});
    d.output("output", has_weights ? std::nullopt : std::optional(DType::kInt64));
  }
  Results results(const Results& in, Context /*context*/) const override {
    ops::expect_axes("data", in[0].shape(), 1);
    require(!is_float(in[0].dtype()) || in[0].bytes() == 0, "data must hold whole numbers");
    require(in.back().shape() == in[0].shape(), "weights must have the shape of data");
    int64_t bins = minlength;
    for (const int64_t number : download_integers(in[0])) {
      if (number < 0) fail_as(ErrorKind::kValue, "data must not be negative, but holds ", number);
      bins = std::max(bins, std::min(number, INT64_MAX - 1) + 1);
    }
    return {compute("bincount", in, {bins}, [&](const ir::Values& x) {
      const ir::Value added = has_weights ? x[1] : constant(x[0].graph(), 1, DType::kInt64);
      return put(constant(added.graph(), 0, added.dtype(), {bins}), x[0], added, 0,
                 ir::Combine::kAdd);
    })};
  }
};

struct Delete final : NumpyProcedure {
  std::optional<int64_t> start, stop, step, index, axis;

  void declare(ops::Declaration& d) override {
    d.attribute("start", &start, "With stop and step, a slice of places.");
    d.attribute("stop", &stop, "Its end.");
    d.attribute("step", &step, "Its step, which a slice must have.");
    d.attribute("int_ind", &index, "One place.");
    d.attribute("axis", &axis, "The axis to shorten; by default, arr is flattened.");
    d.input("arr");
    d.input("obj", {.typing = ops::Typing::kFree, .present = !step && !index});
  }
  Ints places(const Results& in, int64_t size) const {
    if (index) return {*index};
    if (!step)
      return in[1].dtype() == DType::kBool ? nonzero_rows(in[1]) : download_integers(in[1]);
    using ops::OptionalInts;
    return download_integers(invoke("slice", {upload(axis_range(0, size), Context())},
                                    {{"begin", OptionalInts{start}},
                                     {"end", OptionalInts{stop}},
                                     {"step", OptionalInts{step}}})[0]);
  }
  Results results(const Results& in, Context /*context*/) const override {
    const NDArray data = axis ? in[0] : flattened(in[0]);
    const int64_t along = normalize_axis(axis.value_or(0), std::ssize(data.shape()));
    const int64_t size = data.shape()[along];
    Ints kept = axis_range(0, size);
    for (const int64_t place : places(in, size)) {
      if (place < -size || place >= size)
        fail_as(ErrorKind::kIndex, "place ", place, " is outside an axis of size ", size);
      kept[(place + size) % size] = -1;
    }
    erase(kept, -1);
    return {taken(data, kept, along)};
  }
};

struct MaskAssign final : NumpyProcedure {
  explicit MaskAssign(bool takes_number) : takes_number(takes_number) {}
  bool takes_number;
  double number = 0;
  int64_t start_axis = 0;

  void declare(ops::Declaration& d) override {
    if (takes_number) d.attribute("value", &number, "The number to write.");
    d.attribute("start_axis", &start_axis, "The first axis of data that the mask is for.");
    d.input("data");
    d.input("mask", kAnyDType);
    if (!takes_number) d.input("value");
  }
  Results results(const Results& in, Context context) const override {
    Results all{in[0], upload(nonzero_rows(flattened(in[1])), context)};
    if (!takes_number) all.push_back(in[2]);
    const Shape& shape = in[0].shape();
    const int64_t end = start_axis + std::ssize(in[1].shape());
    require(start_axis >= 0 && end <= std::ssize(shape) &&
                ops::sizes(shape, start_axis, end) == in[1].shape(),
            "a mask of shape ", in[1].shape(), " does not fit ", shape, " from axis ", start_axis);
    const Ints key{start_axis, end, std::bit_cast<int64_t>(number)};
    return {compute("writing under a mask", all, key, [&](const ir::Values& x) {
      const Shape merged =
          ops::joined(ops::joined(ops::sizes(shape, 0, start_axis), {in[1].type().size()}),
                      ops::sizes(shape, end, std::ssize(shape)));
      const ir::Value value = takes_number ? constant(x[0].graph(), number, x[0].dtype()) : x[2];
      return reshape(put(reshape(x[0], merged), x[1], value, start_axis, ir::Combine::kReplace),
                     shape);
    })};
  }
};

struct ShareMemory final : NumpyProcedure {
  void declare(ops::Declaration& d) override {
    d.input("a", kAnyDType);
    d.input("b", kAnyDType);
    d.output("output", DType::kBool);
  }
  Results results(const Results& in, Context context) const override {
    const bool shared = in[0].bytes() > 0 && in[1].bytes() > 0 && in[0].overlaps(in[1]);
    return {(shared ? ones : zeros)({{}, DType::kBool}, context)};
  }
};

const ops::Family kFamily([] {
  ops::define<Nonzero>("_npx_nonzero _npi_nonzero",
                       "A row of coordinates for each nonzero element.");
  ops::define<Unique>("_npi_unique", "The distinct elements, in order.");
  ops::define<BinCount>("_npi_bincount", "How often each whole number occurs.");
  ops::define<Delete>("_npi_delete", "A copy without some slices.");
  ops::define("_npi_boolean_mask_assign_scalar", "data with a number under a mask.",
              MaskAssign(true));
  ops::define("_npi_boolean_mask_assign_tensor", "data with values under a mask.",
              MaskAssign(false));
  ops::define<ShareMemory>("_npi_share_memory", "Whether two arrays overlap in memory.");
});

}  // namespace
}  // namespace mxrt

// Operators that join arrays, or add to them.

#include <algorithm>

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

template <int64_t kRank>
Value at_least(Value x) {
  if (kRank == 3 && x.rank() < 3) return expand_dims(at_least<2>(x), 2);
  while (x.rank() < kRank) x = expand_dims(x, 0);
  return x;
}

Value as_columns(Value x) { return x.rank() < 2 ? reshape(x, {x.size(), 1}) : x; }

struct Variadic : Operator {
  int64_t count = 1;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.inputs("arg", count);
  }
  static Values each(const Call& in, Value (*prepare)(Value)) {
    Values parts;
    for (const Value part : in.inputs()) parts.push_back(prepare(part));
    return parts;
  }
};

struct AtLeast final : Variadic {
  explicit AtLeast(Value (*prepare)(Value)) : prepare(prepare) {}
  Value (*prepare)(Value);

  void declare(Declaration& d) override {
    Variadic::declare(d);
    d.outputs(count);
  }
  Values lower(Call& in) const override { return each(in, prepare); }
};

struct Stacking final : Variadic {
  Stacking(Value (*prepare)(Value), int64_t axis) : prepare(prepare), axis(axis) {}
  Value (*prepare)(Value);
  int64_t axis;

  void declare(Declaration& d) override {
    d.hint("dim");
    Variadic::declare(d);
  }
  Values lower(Call& in) const override {
    const Values parts = each(in, prepare);
    return {concat(parts, std::min(axis, parts[0].rank() - 1))};
  }
};

struct Concatenate final : Variadic {
  std::optional<int64_t> axis = 0;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to join along; with None, the arrays are flattened.");
    Variadic::declare(d);
  }
  Values lower(Call& in) const override {
    return {concat(axis ? in.inputs() : each(in, flat), axis.value_or(0))};
  }
};

struct HSplit final : Operator {
  Ints indices;
  int64_t sections = 0;

  void declare(Declaration& d) override {
    d.attribute("indices", &indices, "Where each part begins.", kRequired);
    d.hint("axis");
    d.hint("squeeze_axis");
    d.attribute("sections", &sections, "If positive, the number of parts, instead of indices.");
    d.input("data");
    d.outputs(sections > 0 ? sections : std::ssize(indices));
  }
  Values lower(Call& in) const override {
    const int64_t axis = in[0].rank() > 1 ? 1 : 0;
    return results_of("_split_v2", in.inputs(),
                      {{"indices", to_text(indices)}, {"axis", axis}, {"sections", sections}});
  }
};

struct Pad final : Operator {
  std::string pad_width;
  std::string mode = "constant";
  double constant_value = 0;
  std::string reflect_type = "even";

  void declare(Declaration& d) override {
    d.attribute("pad_width", &pad_width, "A pair of margins for all axes, or for each.", kRequired);
    d.attribute("mode", &mode, "What fills the margins.", Need::kOptional,
                "constant|edge|maximum|minimum|reflect|symmetric");
    d.attribute("constant_value", &constant_value, "The number for mode constant.");
    d.attribute("reflect_type", &reflect_type, "How to mirror.", Need::kOptional, "even");
    d.input("data");
  }
  Ints margins(int64_t rank) const {
    std::string numbers;
    for (const char letter : pad_width) {
      const bool is_repeat = letter == ',' && numbers.ends_with(',');
      if (!is_repeat && std::string_view("()[] ").find(letter) == std::string::npos)
        numbers += letter;
    }
    Ints given;
    assign(&given, "(" + numbers + ")");
    const int64_t count = std::ssize(given);
    require((count == 1 || count == 2 || count == 2 * rank) && std::ranges::min(given) >= 0,
            "pad_width ", pad_width, " must hold two margins, for all of ", rank,
            " axes or for each");
    Ints all;
    for (int64_t i = 0; i < 2 * rank; ++i) all.push_back(given[i % count]);
    return all;
  }
  Value padded(Value x, int64_t axis, int64_t before, int64_t after) const {
    const double size = length_of(x, axis);
    require(size > 0, "an empty axis can be padded only with a constant");
    Value places = iota(x.graph(), before + x.size(axis) + after) - static_cast<double>(before);
    if (mode == "edge") return take(x, clamp(places, 0, size - 1), axis);
    if (mode == "maximum" || mode == "minimum") {
      const Value extreme = reduce(mode == "maximum" ? Reducer::kMax : Reducer::kMin, x, {axis});
      const Value beyond = select(less(places, 0), size, minimum(places, size));
      return take(concat({x, extreme}, axis), beyond, axis);
    }
    const double period = mode == "symmetric" ? 2 * size : std::max(2 * size - 2, 1.0);
    places = mod(places, period);
    return take(x, minimum(places, (mode == "symmetric" ? period - 1 : period) - places), axis);
  }
  Values lower(Call& in) const override {
    Value x = in[0];
    const Ints all = margins(x.rank());
    if (mode == "constant") {
      return results_of(
          "Pad", {x},
          {{"mode", mode}, {"pad_width", to_text(all)}, {"constant_value", constant_value}});
    }
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (all[2 * axis] > 0 || all[2 * axis + 1] > 0)
        x = padded(x, axis, all[2 * axis], all[2 * axis + 1]);
    }
    return {x};
  }
};

struct Insert final : Promoting {
  enum class Places : uint8_t { kOne, kSlice, kArray };
  explicit Insert(Places kind) : kind(kind) {}
  Places kind;
  std::optional<double> number;
  std::optional<int64_t> start, stop, step, index, axis;

  void declare(Declaration& d) override {
    d.attribute("val", &number, "What to insert, if it is not an input.");
    d.attribute("start", &start, "With stop and step, a slice of places.");
    d.attribute("stop", &stop, "Its end.");
    d.attribute("step", &step, "Its step.");
    d.attribute("int_ind", &index, "One place.");
    d.attribute("axis", &axis, "The axis to lengthen; by default, arr is flattened.");
    operands(d, number ? "arr" : "arr values");
    if (kind == Places::kArray) operands(d, "obj");
  }
  bool stands_apart(size_t input) const override { return input > 0; }

  Value places(const Values& x, int64_t size) const {
    Graph& graph = x[0].graph();
    if (kind == Places::kSlice) {
      return result_of("slice", {iota(graph, size)},
                       {{"begin", OptionalInts{start}},
                        {"end", OptionalInts{stop}},
                        {"step", OptionalInts{step}}});
    }
    const auto limit = static_cast<double>(size);
    const Value given =
        kind == Places::kArray
            ? cast(x.back(), DType::kInt64)
            : constant(graph, static_cast<double>(index.value_or(0)), DType::kInt64);
    require(given.rank() <= 1, "obj must have at most one axis, but has shape ", given.shape());
    const Value fits = greater_equal(given, -limit) * less_equal(given, limit);
    const Value checked = insisting(fits, join_text("a place is outside an axis of size ", size));
    return (given + less(given, 0) * limit) * cast(checked, DType::kInt64);
  }
  Values compute(const Call& in, const Values& x) const override {
    const Value base = axis ? x[0] : flat(x[0]);
    const int64_t along = normalize_axis(axis.value_or(0), base.rank());
    Value added = number ? constant(in.graph(), *number, base.dtype()) : cast(x[1], base.dtype());
    Value before = places(x, base.size(along));
    if (before.size() == 1) {  // all the values go to that place
      while (added.rank() < base.rank()) added = expand_dims(added, 0);
      if (before.rank() == 0)
        added =
            result_of("_np_moveaxis", {added}, {{"source", int64_t{0}}, {"destination", along}});
      before = broadcast_to(flat(before), {added.size(along)});
    }
    Shape shape = base.shape();
    shape[along] = before.size();
    // A stable sort puts each new slice before the old one of its place.
    const Value order = arg_sort(concat({before, iota(in.graph(), base.size(along))}, 0), 0, false);
    return {take(concat({broadcast_to(added, shape), base}, along), order, along)};
  }
};

Value differences(Value x, int64_t axis) {
  const int64_t size = x.size(axis);
  if (size == 0) return x;
  const Value later = slice_axis(x, axis, 1, size);
  const Value earlier = slice_axis(x, axis, 0, size - 1);
  return x.dtype() == DType::kBool ? not_equal(later, earlier) : later - earlier;
}

struct Diff final : Promoting {
  int64_t n = 1;
  int64_t axis = -1;

  void declare(Declaration& d) override {
    d.attribute("n", &n, "How many times.");
    d.attribute("axis", &axis, "The axis of the neighbours.");
    operands(d, "a");
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    require(n >= 0, "n must not be negative, but is ", n);
    Value y = widen(x[0]);
    for (int64_t i = 0; i < std::min(n, x[0].size(axis)); ++i) y = differences(y, axis);
    return {y};
  }
};

struct FlatDiff final : Promoting {
  bool begin_is_array = false;
  bool end_is_array = false;
  std::optional<double> begin, end;

  void declare(Declaration& d) override {
    d.attribute("to_begin_arr_given", &begin_is_array, "An input goes before the differences.");
    d.attribute("to_end_arr_given", &end_is_array, "The last input goes after them.");
    d.attribute("to_begin_scalar", &begin, "A number to go before.");
    d.attribute("to_end_scalar", &end, "A number to go after.");
    operands(d, "input1");
    d.input("input2", {.typing = Typing::kFree, .present = begin_is_array || end_is_array});
    d.input("input3", {.typing = Typing::kFree, .present = begin_is_array && end_is_array});
  }
  Values compute(const Call& in, const Values& x) const override {
    Values parts;
    if (begin) parts.push_back(constant(in.graph(), *begin, x[0].dtype(), {1}));
    if (begin_is_array) parts.push_back(flat(x[1]));
    parts.push_back(differences(flat(x[0]), 0));
    if (end_is_array) parts.push_back(flat(x.back()));
    if (end) parts.push_back(constant(in.graph(), *end, x[0].dtype(), {1}));
    return {concat(parts, 0)};
  }
};

const Family kFamily([] {
  define("_np_atleast_1d", "Each array with at least one axis.", AtLeast(at_least<1>));
  define("_np_atleast_2d", "Each array with at least two axes.", AtLeast(at_least<2>));
  define("_np_atleast_3d", "Each array with at least three axes.", AtLeast(at_least<3>));
  define<Concatenate>("_npi_concatenate", "Joins arrays along an axis that they have.");
  define("_npi_vstack", "Joins arrays as rows.", Stacking(at_least<2>, 0));
  define("_npi_hstack", "Joins arrays side by side.", Stacking(at_least<1>, 1));
  define("_npi_dstack", "Joins arrays along the third axis.", Stacking(at_least<3>, 2));
  define("_npi_column_stack", "Joins arrays as columns.", Stacking(as_columns, 1));
  define<HSplit>("_npi_hsplit", "Cuts the second axis, or the only one.");
  define<Pad>("_npi_pad", "Adds margins.");
  define("_npi_insert_scalar", "Inserts values at one place.", Insert(Insert::Places::kOne));
  define("_npi_insert_slice", "Inserts values at a slice of places.",
         Insert(Insert::Places::kSlice));
  define("_npi_insert_tensor", "Inserts values at given places.", Insert(Insert::Places::kArray));
  define<Diff>("_npi_diff", "The differences of neighbours.");
  define<FlatDiff>("_npi_ediff1d", "The differences of neighbours in the flattened array.");
});

}  // namespace
}  // namespace mxrt::ops

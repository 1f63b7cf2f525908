// Sums of products.

#include <algorithm>

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

struct Roles {
  Ints batch, summed;
};

/// The result has the batch's axes, then the other ones of a, then those of b.
Value contract(Value a, const Roles& of_a, Value b, const Roles& of_b) {
  require(sizes_of(a, of_a.summed) == sizes_of(b, of_b.summed), "axes ", of_a.summed, " of shape ",
          a.shape(), " do not match axes ", of_b.summed, " of shape ", b.shape());
  const Ints rows = other_axes(joined(of_a.batch, of_a.summed), a.rank());
  const Ints columns = other_axes(joined(of_b.batch, of_b.summed), b.rank());
  const auto as_matrices = [](Value x, const Ints& batch, const Ints& first, const Ints& second) {
    const Shape matrix{element_count(sizes_of(x, first)), element_count(sizes_of(x, second))};
    return reshape(transpose(x, joined(joined(batch, first), second)),
                   joined(sizes_of(x, batch), matrix));
  };
  const Value left = as_matrices(a, of_a.batch, rows, of_a.summed);
  const Value right = as_matrices(b, of_b.batch, of_b.summed, columns);
  return reshape(of_a.summed.empty() ? left * right : matmul(left, right),
                 joined(sizes_of(a, joined(of_a.batch, rows)), sizes_of(b, columns)));
}

Value tensordot(Value a, const Ints& a_axes, Value b, const Ints& b_axes) {
  return contract(a, {{}, chosen_axes(a_axes, a.rank())}, b, {{}, chosen_axes(b_axes, b.rank())});
}

/// It sums over the last axis of a and the last but one of b.
struct RowsByColumns : Promoting {
  void declare(Declaration& d) override { operands(d, "a b"); }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape& a = shapes.inputs[0];
    PartialShape& b = shapes.inputs[1];
    if (!a || !b || a->empty() || b->empty()) return;
    int64_t& rows = b->end()[b->size() > 1 ? -2 : -1];
    if (rows == kUnknown) rows = a->back();
    if (a->back() == kUnknown) a->back() = rows;
  }
};

struct Dot final : RowsByColumns {
  Values compute(const Call& /*in*/, const Values& x) const override {
    if (x[0].rank() == 0 || x[1].rank() == 0) return {x[0] * x[1]};
    return {tensordot(x[0], {-1}, x[1], {x[1].rank() > 1 ? -2 : -1})};
  }
};

struct MatrixProduct final : RowsByColumns {
  Values compute(const Call& /*in*/, const Values& x) const override {
    expect_rank("a", x[0].shape(), 1);
    expect_rank("b", x[1].shape(), 1);
    if (x[0].rank() > 1 && x[1].rank() > 2) return {matmul(x[0], x[1])};
    return {tensordot(x[0], {-1}, x[1], {x[1].rank() > 1 ? -2 : -1})};
  }
};

struct TensorDot final : Promoting {
  Ints a_axes, b_axes;

  void declare(Declaration& d) override {
    d.attribute("a_axes_summed", &a_axes, "The axes of a to sum over.", kRequired);
    d.attribute("b_axes_summed", &b_axes, "Their partners in b.", kRequired);
    operands(d, "a b");
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    return {tensordot(x[0], a_axes, x[1], b_axes)};
  }
};

struct TensorDotByCount final : Promoting {
  int64_t count = 0;

  void declare(Declaration& d) override {
    d.attribute("axes", &count, "How many of the last axes of a meet the first of b.", kRequired);
    operands(d, "a b");
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    require(count >= 0 && count <= std::min(x[0].rank(), x[1].rank()), "shapes ", x[0].shape(),
            " and ", x[1].shape(), " cannot be summed over ", count, " axes");
    return {tensordot(x[0], axis_range(-count, 0), x[1], axis_range(0, count))};
  }
};

Values kronecker(const Values& x) {
  const int64_t rank = std::max(x[0].rank(), x[1].rank());
  const auto padded = [&](Value v) { return joined(Shape(rank - v.rank(), 1), v.shape()); };
  const Shape outer = padded(x[0]);
  const Shape inner = padded(x[1]);
  Shape of_a;
  Shape of_b;
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    of_a = joined(of_a, {outer[axis], 1});
    of_b = joined(of_b, {1, inner[axis]});
    shape.push_back(element_count({outer[axis], inner[axis]}));
  }
  return {reshape(reshape(x[0], of_a) * reshape(x[1], of_b), shape)};
}

struct CrossProduct final : Promoting {
  int64_t axisa = -1;
  int64_t axisb = -1;
  int64_t axisc = -1;

  void declare(Declaration& d) override {
    d.attribute("axisa", &axisa, "The axis of the vectors in a.");
    d.attribute("axisb", &axisb, "The axis of the vectors in b.");
    d.attribute("axisc", &axisc, "The axis of the vectors in the result.");
    operands(d, "a b");
  }
  static Values components(Value x, int64_t axis) {
    require(x.size(axis) == 2 || x.size(axis) == 3, "the vectors of shape ", x.shape(),
            " must have 2 or 3 elements along axis ", axis);
    const auto part = [&](int64_t i) { return squeeze(slice_at(x, axis, i), {axis}); };
    return {part(0), part(1), x.size(axis) == 3 ? part(2) : full_like(part(0), 0)};
  }
  Values compute(const Call& /*in*/, const Values& x) const override {
    const Values u = components(x[0], axisa);
    const Values v = components(x[1], axisb);
    const auto area = [&](size_t i, size_t j) { return u[i] * v[j] - u[j] * v[i]; };
    if (x[0].size(axisa) == 2 && x[1].size(axisb) == 2) return {area(0, 1)};
    const auto part = [&](size_t i, size_t j) { return expand_dims(area(i, j), axisc); };
    return {concat({part(1, 2), part(2, 0), part(0, 1)}, axisc)};
  }
};

/// A label is a letter, or for the axes of an ellipsis their negative place from its end.
struct Term {
  Value value;
  Ints labels;

  bool has(int64_t label) const { return std::ranges::count(labels, label) > 0; }
  int64_t axis_of(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  void drop(int64_t axis) {
    value = squeeze(sum(value, {axis}), {axis});
    labels = without_axis(labels, axis);
  }
  void take_diagonals() {
    for (int64_t axis = std::ssize(labels) - 1; axis > 0; --axis) {
      const int64_t label = labels[axis];
      const int64_t first = axis_of(label);
      if (first == axis) continue;
      require(value.size(first) == value.size(axis), "a repeated label has two sizes");
      value = result_of("_np_diagonal", {value}, {{"axis1", first}, {"axis2", axis}});
      labels = joined(without_axis(without_axis(labels, axis), first), {label});
      return take_diagonals();
    }
  }
};

struct Einsum final : Operator {
  int64_t count = 1;
  std::string subscripts;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.attribute("subscripts", &subscripts, "The labels of the axes, as in 'ij,jk->ik'.");
    d.hint("optimize");
    d.inputs("arg", count);
  }

  Ints parse(std::string_view text, int64_t ellipsis) const {
    Ints labels;
    for (size_t i = 0; i < text.size(); ++i) {
      if (text.substr(i).starts_with("...") && ellipsis >= 0) {
        labels = joined(labels, axis_range(-std::exchange(ellipsis, -1), 0));
        i += 2;
      } else if (text[i] != ' ') {
        require(std::isalpha(static_cast<unsigned char>(text[i])) != 0, "'", subscripts,
                "' holds '", text.substr(i, 1), "' where it needs a letter");
        labels.push_back(text[i]);
      }
    }
    return labels;
  }
  std::vector<Term> terms_of(const Call& in, std::string_view text) const {
    require(std::ranges::count(text, ',') + 1 == count, "'", subscripts, "' is not for ", count,
            " operands");
    std::vector<Term> terms;
    for (const Value value : in.inputs()) {
      const std::string_view own = text.substr(0, text.find(','));
      text.remove_prefix(std::min(own.size() + 1, text.size()));
      const int64_t spare = std::max<int64_t>(value.rank() - std::ssize(parse(own, 0)), 0);
      terms.push_back({value, parse(own, spare)});
      require(std::ssize(terms.back().labels) == value.rank(), "'", own, "' does not fit shape ",
              value.shape());
    }
    return terms;
  }
  Ints output_labels(const std::vector<Term>& terms, size_t arrow) const {
    std::map<int64_t, int> uses;
    for (const Term& term : terms) {
      for (const int64_t label : term.labels) ++uses[label];
    }
    Ints labels;
    if (arrow == std::string::npos) {
      for (const auto& [label, times] : uses) {
        if (label < 0 || times == 1) labels.push_back(label);
      }
      return labels;
    }
    const int64_t ellipsis = uses.empty() ? 0 : std::max<int64_t>(-uses.begin()->first, 0);
    labels = parse(std::string_view(subscripts).substr(arrow + 2), ellipsis);
    for (const int64_t label : labels)
      require(uses.erase(label) == 1, "the output of '", subscripts,
              "' has a new or repeated label");
    return labels;
  }

  /// Sums over what only one term has, and drops axes that broadcast.
  static void tidy(std::vector<Term>& terms, const Ints& wanted) {
    for (Term& term : terms) {
      for (int64_t axis = std::ssize(term.labels) - 1; axis >= 0; --axis) {
        const int64_t label = term.labels[axis];
        const auto shares = [&](const Term& other) { return &other != &term && other.has(label); };
        if (std::ranges::any_of(terms, shares) ? term.value.size(axis) == 1
                                               : std::ranges::count(wanted, label) == 0)
          term.drop(axis);
      }
    }
  }
  /// Joins the first term with the one that shares most labels with it.
  static void join_two(std::vector<Term>& terms, const Ints& wanted) {
    const Term a = terms[0];
    const auto partner =
        std::ranges::max_element(terms.begin() + 1, terms.end(), {}, [&](const Term& t) {
          return std::ranges::count_if(t.labels, [&](int64_t label) { return a.has(label); });
        });
    const Term b = std::move(*partner);
    terms.erase(partner);
    Roles of_a;
    Roles of_b;
    Ints labels;
    for (const int64_t label : a.labels) {
      if (!b.has(label)) continue;
      require(a.value.size(a.axis_of(label)) == b.value.size(b.axis_of(label)), "shapes ",
              a.value.shape(), " and ", b.value.shape(), " give one label two sizes");
      const bool stays = std::ranges::count(wanted, label) > 0 ||
                         std::any_of(terms.begin() + 1, terms.end(),
                                     [&](const Term& term) { return term.has(label); });
      (stays ? of_a.batch : of_a.summed).push_back(a.axis_of(label));
      (stays ? of_b.batch : of_b.summed).push_back(b.axis_of(label));
      if (stays) labels.push_back(label);
    }
    std::ranges::copy_if(a.labels, std::back_inserter(labels),
                         [&](int64_t l) { return !b.has(l); });
    std::ranges::copy_if(b.labels, std::back_inserter(labels),
                         [&](int64_t l) { return !a.has(l); });
    terms[0] = {contract(a.value, of_a, b.value, of_b), labels};
  }

  Values lower(Call& in) const override {
    const size_t arrow = subscripts.find("->");
    std::vector<Term> terms = terms_of(in, std::string_view(subscripts).substr(0, arrow));
    const Ints wanted = output_labels(terms, arrow);
    for (Term& term : terms) term.take_diagonals();
    tidy(terms, wanted);
    tidy(terms, wanted);  // a label may now be left to one term
    while (terms.size() > 1) join_two(terms, wanted);
    Ints order;
    for (const int64_t label : wanted) order.push_back(terms[0].axis_of(label));
    return {transpose(terms[0].value, order)};
  }
};

const Family kFamily([] {
  define<Dot>("_np_dot", "Sums products over the last axis of a and the last but one of b.");
  define<MatrixProduct>("_npi_matmul", "The matrix product; leading axes broadcast.");
  define<TensorDot>("_npi_tensordot", "Sums products over pairs of axes.");
  define<TensorDotByCount>("_npi_tensordot_int_axes", "Sums products over the axes that meet.");
  define("_npi_kron", "The Kronecker product.", Formula("a b", kronecker));
  define<CrossProduct>("_npi_cross", "The cross products of vectors of 2 or 3 elements.");
  define<Einsum>("_npi_einsum", "Sums products over labelled axes.");
});

}  // namespace
}  // namespace mxrt::ops

// Connectionist temporal classification (Graves et al., 2006). A label of n symbols has 2n + 1
// states: a blank before, between and after them.

#include <algorithm>
#include <cmath>

#include "ops/host_work.h"
#include "ops/nn/sequence.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double log_sum(double a, double b, double c) {
  const double most = std::max({a, b, c});
  if (most == kImpossible) return most;
  return most + std::log(std::exp(a - most) + std::exp(b - most) + std::exp(c - most));
}

/// One example. Its tables have a row for each step, `stride` apart, and a column for each state.
struct Lattice {
  const double* emission;
  const int64_t* symbols;
  int64_t steps, states, stride;

  /// The log-probability of all paths that reach each cell from one end, its emission left out.
  std::vector<double> paths(bool backwards) const {
    const auto step = [&](int64_t t) { return backwards ? steps - 1 - t : t; };
    const auto state = [&](int64_t s) { return backwards ? states - 1 - s : s; };
    std::vector<double> table(steps * states, kImpossible);
    for (int64_t s = 0; s < std::min<int64_t>(states, 2); ++s)
      table[step(0) * states + state(s)] = 0;
    for (int64_t t = 1; t < steps; ++t) {
      const auto from = [&](int64_t s) {
        return s < 0 ? kImpossible
                     : table[step(t - 1) * states + state(s)] +
                           emission[step(t - 1) * stride + state(s)];
      };
      for (int64_t s = 0; s < states; ++s) {
        const bool skips = s >= 2 && symbols[state(s)] != symbols[state(s - 2)];
        table[step(t) * states + state(s)] =
            log_sum(from(s), from(s - 1), from(skips ? s - 2 : -1));
      }
    }
    return table;
  }

  /// Returns the loss, and writes the chance that a path passes through each cell.
  double solve(double* occupancy) const {
    if (steps == 0) return 0;
    const std::vector<double> before = paths(false);
    const std::vector<double> after = paths(true);
    const double total = log_sum(emission[0] + after[0],
                                 states > 1 ? emission[1] + after[1] : kImpossible, kImpossible);
    if (total == kImpossible) return 0;  // as in 1.9.1, for a label too long for its data
    for (int64_t t = 0; t < steps; ++t) {
      for (int64_t s = 0; s < states; ++s) {
        occupancy[t * stride + s] = std::exp(before[t * states + s] + emission[t * stride + s] +
                                             after[t * states + s] - total);
      }
    }
    return -total;
  }
};

/// From (emissions, symbols, data lengths, label lengths) to (losses, occupancies).
void solve_lattices(const HostArrays& in, const HostArrays& out) {
  const int64_t batch = in[0].size(1);
  const int64_t states = in[0].size(2);
  const auto steps = in[2].as<int64_t>();
  const auto lengths = in[3].as<int64_t>();
  std::ranges::fill(out[1].as<double>(), 0);
  in_parallel(batch, [&](int64_t n) {
    require(steps[n] >= 0 && steps[n] <= in[0].size(0), "CTCLoss: data_lengths holds ", steps[n],
            ", but data has ", in[0].size(0), " steps");
    require(lengths[n] >= 0 && lengths[n] <= states / 2, "CTCLoss: label_lengths holds ",
            lengths[n], ", but label has ", states / 2, " columns");
    const Lattice lattice{in[0].as<double>().data() + n * states, &in[1].as<int64_t>()[n * states],
                          steps[n], 2 * lengths[n] + 1, batch * states};
    out[0].as<double>()[n] = lattice.solve(out[1].as<double>().data() + n * states);
  });
}

struct CtcLoss final : Operator {
  bool use_data_lengths = false;
  bool use_label_lengths = false;
  std::string blank_label = "first";

  void declare(Declaration& d) override {
    d.attribute("use_data_lengths", &use_data_lengths, "Take the steps of each from data_lengths.");
    d.attribute("use_label_lengths", &use_label_lengths,
                "Take the length of each label from label_lengths, rather than from its padding.");
    d.attribute("blank_label", &blank_label,
                "The class of the blank. Labels are padded with 0 if it is first, else with -1.",
                Need::kOptional, "first|last");
    d.input("data");
    d.input("label", kAnyDType);
    d.input("data_lengths", {.typing = Typing::kFree, .present = use_data_lengths});
    d.input("label_lengths", {.typing = Typing::kFree, .present = use_label_lengths});
    d.output("output0");
  }
  static Value stated(std::string_view name, Value lengths, Value data) {
    expect_shape(name, lengths, {data.size(1)}, "data ", data.shape());
    return cast(lengths, DType::kInt64);
  }
  Value unpadded_lengths(Value label) const {
    const Value padding = cumulative_sum(equal(label, blank_label == "first" ? 0 : -1), 1);
    return flat(sum(equal(padding, 0), {1}));
  }
  Values lower(Call& in) const override {
    const Value data = in[0];
    expect_float("data", data.dtype());
    expect_axes("data", data.shape(), 3);
    expect_axes("label", in[1].shape(), 2);
    const int64_t batch = data.size(1);
    expect_shape("label", in[1], {batch, in[1].size(1)}, "data ", data.shape(),
                 ", whose axes are time, batch and class,");
    const Value label = cast(in[1], DType::kInt64);
    const Value steps = use_data_lengths
                            ? stated("data_lengths", in[2], data)
                            : constant(in.graph(), length_of(data, 0), DType::kInt64, {batch});
    const Value lengths = use_label_lengths ? stated("label_lengths", in.inputs().back(), data)
                                            : unpadded_lengths(label);
    const double blank = blank_label == "first" ? 0 : length_of(data, 2) - 1;
    const Value symbols = overwrite(
        constant(in.graph(), blank, DType::kInt64, {batch, 2 * label.size(1) + 1}),
        select(less(positions(label, 1), expand_dims(lengths, 1)), label, blank), {0, 1}, {1, 2});
    const Value scores = use_data_lengths ? within_lengths(widen(data), steps) : widen(data);
    const Value emissions =
        cast(take_along(log_softmax(scores, 2), expand_dims(symbols, 0), 2), DType::kFloat64);
    const Values solved = on_host({emissions, symbols, steps, lengths}, DType::kFloat64,
                                  {{batch}, emissions.shape()}, solve_lattices);
    const Value loss = with_gradient(solved[0], {emissions, solved[1]},
                                     [](const Values& inputs, Value /*loss*/, Value g) -> Values {
                                       return {-inputs[1] * expand_dims(g, 1)};
                                     });
    return {cast(loss, data.dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (!data) return;
    expect_axes("data", *data, 3);
    merge(shapes.outputs[0], Shape{(*data)[1]});
    for (size_t i = 2; i < shapes.inputs.size(); ++i) merge(shapes.inputs[i], Shape{(*data)[1]});
  }
};

const Family kFamily([] {
  define<CtcLoss>(
      "CTCLoss ctc_loss _contrib_CTCLoss _contrib_ctc_loss",
      "The negative log-probability of each label, over all ways to align it with data, "
      "which holds scores by time, batch and class.");
});

}  // namespace
}  // namespace mxrt::ops

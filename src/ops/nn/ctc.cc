// Connectionist temporal classification (Graves et al., 2006). A label of n symbols has 2n + 1
// states: a blank before, between and after them.

#include "ops/nn/sequence.h"
#include "ops/nn/softmax.h"
#include "ops/routines/run.h"
#include "ops/tensor/shared.h"
// After the team.
#include "ops/routines/lattice.h"

namespace mxrt::ops {
namespace {

constexpr std::string_view kLattice =
#include "lattice.inc"
    ;

/// The losses, and the chance that a path passes through each cell of the emissions.
Values solve_lattices(Value emissions, Value symbols, Value steps, Value lengths, int64_t classes) {
  const Shape& s = emissions.shape();
  return run_routine(
      routines::Lattice{s[0], s[1], s[2], classes},
      {kLattice,
       "Lattice",
       s[1],
       {emissions, symbols, steps, lengths},
       DType::kFloat64,
       {{s[1]}, s, s},
       {{"CTCLoss: data_lengths holds ", join_text(", but data has ", s[0], " steps")},
        {"CTCLoss: label_lengths holds ", join_text(", but label has ", s[2] / 2, " columns")},
        {"CTCLoss: label holds ",
         join_text(", which is out of range for ", classes, " classes")}}});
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
    const Value known = expand_dims(clamp(symbols, 0, length_of(data, 2) - 1), 0);
    const Value emissions = cast(take_along(log_softmax(scores, 2), known, 2), DType::kFloat64);
    const Values solved = solve_lattices(emissions, symbols, steps, lengths, data.size(2));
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

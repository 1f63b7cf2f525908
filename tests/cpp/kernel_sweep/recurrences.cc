#include "backend/cpu/backend.h"
#include "compiler/compile.h"
#include "ir/recurrence.h"
#include "trial.h"

namespace mxrt::sweep {
namespace {

/// The step's first `count` results in float64, from the cell's equations as separate operations.
Expected unrolled(const compiler::Step& step, std::vector<Numbers> inputs, size_t count) {
  ir::Graph graph;
  ir::Values operands;
  std::vector<compiler::Tensor> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(graph.add_input({step.inputs[i].shape, DType::kFloat64}));
    tensors.push_back({reinterpret_cast<std::byte*>(inputs[i].data()), 0});
  }
  std::vector<TensorType> types;
  for (const compiler::View& output : step.outputs)
    types.push_back({output.shape, DType::kFloat64});
  ir::Values results = graph.add_several(step.primitive(), operands, types);
  results.resize(count);
  for (ir::Value& result : results) result = ir::reshape(result, {result.size()});
  const ir::Value all = ir::concat(results, 0);
  graph.add_output(all);
  Expected expected(all.size());
  compiler::compile(std::move(graph), {}, {&cpu::backend(), compiler::Optimization::kUnfused})
      .run(tensors, std::array{reinterpret_cast<std::byte*>(expected.values.data())}, {});
  double largest = 1;
  for (const double value : expected.values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  std::ranges::fill(expected.scale, largest);
  return expected;
}

}  // namespace

void try_recurrence(Trial& t) {
  const auto cell = static_cast<ir::Cell>(t.between(0, 3));
  const int64_t units =
      t.pick({1, t.between(1, 40), t.between(1, 40), 16 * t.between(1, 4), t.between(100, 230)});
  const int64_t batch =
      t.pick({1, t.between(1, 7), t.between(8, 20), units < 50 ? t.between(100, 300) : 2});
  const Shape x{t.between(1, 4), batch, t.pick({1, t.between(1, 20), t.between(1, 140)})};
  const int64_t gates = ir::gate_count(cell) * units;
  const ir::RecurrenceSizes sizes(cell, x, {gates, units});
  const bool training = !t.one_in(3);
  t.announce(join_text("recurrence of cell ", static_cast<int>(cell), " x=", x, " units=", units,
                       training ? " training" : ""));

  const compiler::View state = dense_view({batch, units}, {0, 1});
  compiler::Step step{
      ir::Recurrence{cell, training}, {}, std::vector(1 + sizes.state_count(), state)};
  step.outputs[0] = dense_view({x[0], batch, units}, {0, 1, 2});
  const std::vector<compiler::View> heads = step.outputs;
  if (training) step.outputs.push_back(dense_view({sizes.reserve_size()}, {0}));
  std::vector<Shape> shapes{x, {gates, x[2]}, {gates, units}, {ir::bias_count(cell) * units}};
  shapes.resize(sizes.operand_count(), {batch, units});
  std::vector<Numbers> inputs;
  for (const Shape& shape : shapes) {
    step.inputs.push_back(dense_view(shape, compiler::row_major(std::ssize(shape))));
    Numbers& input = inputs.emplace_back(t.draw(element_count(shape)));
    // Exact sums in the first step, and small ones after it, keep ReLU's gradient from flipping.
    if (inputs.size() == 2 || inputs.size() == 3) {
      for (double& weight : input) weight = std::ldexp(weight, -std::ilogb(shape[1]));
    }
    if (t.one_in(12)) input[t.between(0, std::ssize(input) - 1)] = std::nan("");
  }
  const Numbers results = t.run(step, inputs);
  Trial::compare(results, unrolled(step, inputs, heads.size()), 1e-5);
  if (!training) return;

  compiler::Step gradient{ir::RecurrenceGradient{cell}, step.inputs, step.inputs};
  auto next = results.begin();
  for (const compiler::View& result : step.outputs) {
    gradient.inputs.push_back(result);
    inputs.emplace_back(next, next + result.size());
    next += result.size();
  }
  for (const compiler::View& head : heads) {
    gradient.inputs.push_back(head);
    inputs.push_back(t.draw(head.size()));
  }
  Trial::compare(t.run(gradient, inputs), unrolled(gradient, inputs, gradient.outputs.size()),
                 1e-5);
}

}  // namespace mxrt::sweep

#include "backend/cpu/backend.h"
#include "compiler/plan.h"
#include "ir/recurrence.h"
#include "trial.h"

namespace mxrt::sweep {
namespace {

/// The step's first `size` results in float64, from the cell's equations as separate operations.
Expected unrolled(const compiler::Step& step, std::vector<Numbers> inputs, int64_t size) {
  ir::Graph graph;
  ir::Values operands;
  std::vector<compiler::Tensor> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(graph.add_input({step.inputs[i].shape, DType::kFloat64}));
    tensors.push_back({reinterpret_cast<std::byte*>(inputs[i].data()), 0});
  }
  graph.add_output(
      graph.add(std::get<ir::Primitive>(step.work), operands, {{size}, DType::kFloat64}));
  Expected expected(size);
  compiler::Plan(graph, {}, cpu::backend(), compiler::Optimization::kUnfused)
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

  const auto vector_of = [](int64_t size) { return dense_view({size}, {0}); };
  compiler::Step step{ir::Recurrence{cell, training},
                      {},
                      {vector_of(sizes.reserve_offset() + (training ? sizes.reserve_size() : 0))}};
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
  Trial::compare(results, unrolled(step, inputs, sizes.reserve_offset()), 1e-5);
  if (!training) return;

  step.work = ir::RecurrenceGradient{cell};
  step.inputs.insert(step.inputs.end(), {step.outputs[0], vector_of(sizes.reserve_offset())});
  inputs.insert(inputs.end(), {results, t.draw(sizes.reserve_offset())});
  step.outputs = {vector_of(sizes.gradient_offset(sizes.operand_count()))};
  Trial::compare(t.run(step, inputs), unrolled(step, inputs, step.outputs[0].size()), 1e-5);
}

}  // namespace mxrt::sweep

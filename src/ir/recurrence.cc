#include "ir/recurrence.h"

#include <array>
#include <numeric>

#include "ir/gradient.h"
#include "ir/host.h"

namespace mxrt::ir {
namespace {

RecurrenceSizes sizes_of(const RecurrentLayer& layer) {
  return {layer.cell, layer.x.shape(), layer.state_weight.shape()};
}

std::vector<Shape> result_shapes(const RecurrenceSizes& sizes) {
  std::vector<Shape> shapes(1 + sizes.state_count(), {sizes.batch, sizes.units});
  shapes[0].insert(shapes[0].begin(), sizes.steps);
  return shapes;
}

Value add_recurrence(const RecurrenceSizes& sizes, const Values& operands, bool keeps_reserve) {
  const int64_t size = sizes.reserve_offset() + (keeps_reserve ? sizes.reserve_size() : 0);
  return operands[0].graph().add(Recurrence{sizes.cell, keeps_reserve}, operands,
                                 {{size}, operands[0].dtype()});
}

Value times_transposed(Value x, Value weight) { return matmul(x, transpose(weight, {1, 0})); }

/// `given` is the input's share of the gates, bias included. Half types give float32.
Values next_states(const RecurrentLayer& layer, Value given, const Values& states) {
  const int64_t units = given.size(1) / gate_count(layer.cell);
  const auto gate = [&](Value all, int64_t i) {
    return widen(slice_axis(all, -1, i * units, (i + 1) * units));
  };
  const Value recurrent = times_transposed(states[0], layer.state_weight);
  const auto both = [&](int64_t i) { return gate(given, i) + gate(recurrent, i); };
  if (layer.cell == Cell::kLstm) {
    const Value memory = sigmoid(both(1)) * widen(states[1]) + sigmoid(both(0)) * tanh(both(2));
    const Value shown = sigmoid(both(3));
    return {shown * tanh(memory), memory, shown};
  }
  if (layer.cell == Cell::kGru) {
    const Value candidate =
        tanh(gate(given, 2) + sigmoid(both(1)) * (gate(recurrent, 2) + gate(layer.bias, 3)));
    return {candidate + sigmoid(both(0)) * (widen(states[0]) - candidate)};
  }
  return {layer.cell == Cell::kTanh ? tanh(both(0)) : relu(both(0))};
}

}  // namespace

int64_t gate_count(Cell cell) {
  if (cell == Cell::kLstm) return 4;
  return cell == Cell::kGru ? 3 : 1;
}
int64_t bias_count(Cell cell) { return cell == Cell::kGru ? 4 : gate_count(cell); }

RecurrentLayer RecurrentLayer::from_operands(Cell cell, const Values& in) {
  const auto states = in.begin() + 4;
  return {cell, in[0], in[1], in[2], in[3], {states, states + (cell == Cell::kLstm ? 2 : 1)}};
}

Values RecurrentLayer::operands() const {
  Values all{x, input_weight, state_weight, bias};
  all.insert(all.end(), states.begin(), states.end());
  return all;
}

Values recur(const RecurrentLayer& layer, bool training) {
  const RecurrenceSizes sizes = sizes_of(layer);
  const auto rule = [sizes, training](const Values& inputs, Value /*result*/, Value gradient) {
    Values operands(inputs.begin(), inputs.end() - 1);
    std::vector<Shape> shapes;
    for (const Value operand : operands) shapes.push_back(operand.shape());
    operands.push_back(training ? inputs.back() : add_recurrence(sizes, operands, true));
    operands.push_back(gradient);
    const TensorType type{{sizes.gradient_offset(shapes.size())}, gradient.dtype()};
    return unpack(gradient.graph().add(RecurrenceGradient{sizes.cell}, operands, type), shapes);
  };
  Values inputs = layer.operands();
  inputs.push_back(add_recurrence(sizes, inputs, training));
  const Value results = slice_axis(inputs.back(), 0, 0, sizes.reserve_offset());
  return unpack(with_gradient(results, inputs, rule), result_shapes(sizes));
}

Values unroll(const RecurrentLayer& layer, const StepAdjuster& adjust) {
  const int64_t steps = layer.x.size(0);
  const int64_t batch = layer.x.size(1);
  const Value given =
      times_transposed(reshape(layer.x, {steps * batch, layer.x.size(2)}), layer.input_weight) +
      slice_axis(layer.bias, 0, 0, layer.input_weight.size(0));
  Values states = layer.states;
  Values history;
  for (int64_t step = 0; step < steps; ++step) {
    Values next =
        next_states(layer, slice_axis(given, 0, step * batch, (step + 1) * batch), states);
    for (Value& state : next) state = cast(state, layer.x.dtype());
    states = adjust ? adjust(step, states, next) : next;
    states.resize(layer.states.size());
    history.push_back(expand_dims(states[0], 0));
  }
  states.insert(states.begin(), concat(history, 0));
  return states;
}

Cell cell_of(const Primitive& primitive) {
  const auto* forward = std::get_if<Recurrence>(&primitive);
  return forward != nullptr ? forward->cell : std::get<RecurrenceGradient>(primitive).cell;
}

Value decompose_recurrence(const Node& node, const Values& operands) {
  const Cell cell = cell_of(node.primitive);
  if (is<Recurrence>(node.primitive)) {
    const Value results = pack(unroll(RecurrentLayer::from_operands(cell, operands)));
    return pad(results, {0}, {node.type.size() - results.size()});
  }
  Values sources = RecurrentLayer::from_operands(cell, operands).operands();
  // Nodes of their own, in case one value is two of the operands.
  for (Value& source : sources) {
    source = with_gradient(source, {source},
                           [](const Values& /*in*/, Value /*y*/, Value g) { return Values{g}; });
  }
  const RecurrentLayer layer = RecurrentLayer::from_operands(cell, sources);
  const Values head_gradients = unpack(operands.back(), result_shapes(sizes_of(layer)));
  return pack(gradients(unroll(layer), head_gradients, sources));
}

RecurrenceSizes::RecurrenceSizes(Cell cell, const Shape& x, const Shape& state_weight)
    : cell(cell), steps(x[0]), batch(x[1]), inputs(x[2]), units(state_weight[1]) {}

int64_t RecurrenceSizes::reserve_size() const {
  // The gates, states and their gradients of every step, with rows padded, and pages between them.
  const int64_t row = round_up(std::max(inputs, units), 64) + 64;
  const int64_t gates = round_up(gate_count(cell) * units, 64) + 64;
  constexpr int64_t kSlack = 16384;
  return (steps + 1) * batch * (gates + 12 * row) + kSlack;
}

int64_t RecurrenceSizes::gradient_offset(size_t operand) const {
  const int64_t gates = gate_count(cell) * units;
  const std::array<int64_t, 6> counts{steps * batch * inputs,   gates * inputs, gates * units,
                                      bias_count(cell) * units, batch * units,  batch * units};
  return std::accumulate(counts.begin(), counts.begin() + operand, int64_t{0});
}

}  // namespace mxrt::ir

#include "ir/recurrence.h"

#include "ir/gradient.h"

namespace mxrt::ir {
namespace {

RecurrenceSizes sizes_of(const RecurrentLayer& layer) {
  return {layer.cell, layer.x.shape(), layer.state_weight.shape()};
}

Values add_recurrence(const RecurrentLayer& layer, bool keeps_reserve) {
  const RecurrenceSizes sizes = sizes_of(layer);
  const DType dtype = layer.x.dtype();
  std::vector<TensorType> types(1 + sizes.state_count(), {{sizes.batch, sizes.units}, dtype});
  types[0].shape = {sizes.steps, sizes.batch, sizes.units};
  if (keeps_reserve) types.push_back({{sizes.reserve_size()}, dtype});
  return layer.x.graph().add_several(Recurrence{layer.cell, keeps_reserve}, layer.operands(),
                                     types);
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
  Values results = add_recurrence(layer, training);
  results.resize(1 + layer.states.size());
  return results;
}

Values differentiate_recurrence(const Recurrence& recurrence, Values operands,
                                const Values& results, const Values& head_gradients) {
  const RecurrentLayer layer = RecurrentLayer::from_operands(recurrence.cell, operands);
  std::vector<TensorType> types;
  for (const Value operand : operands) types.push_back(operand.type());
  const Values kept = recurrence.keeps_reserve ? results : add_recurrence(layer, true);
  operands.insert(operands.end(), kept.begin(), kept.end());
  operands.insert(operands.end(), head_gradients.begin(), head_gradients.begin() + kept.size() - 1);
  return layer.x.graph().add_several(RecurrenceGradient{layer.cell}, operands, types);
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

Values decompose_recurrence(const Primitive& primitive, const Values& operands) {
  const RecurrentLayer layer = RecurrentLayer::from_operands(cell_of(primitive), operands);
  const RecurrenceSizes sizes = sizes_of(layer);
  if (const auto* forward = std::get_if<Recurrence>(&primitive)) {
    Values results = unroll(layer);
    if (forward->keeps_reserve)
      results.push_back(constant(layer.x.graph(), 0, layer.x.dtype(), {sizes.reserve_size()}));
    return results;
  }
  Values sources = layer.operands();
  // Nodes of their own, in case one value is two of the operands.
  for (Value& source : sources) {
    source = with_gradient(source, {source},
                           [](const Values& /*in*/, Value /*y*/, Value g) { return Values{g}; });
  }
  return gradients(unroll(RecurrentLayer::from_operands(layer.cell, sources)),
                   {operands.begin() + sizes.head_gradient(0), operands.end()}, sources);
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

}  // namespace mxrt::ir

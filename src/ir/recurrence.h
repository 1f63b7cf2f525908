#pragma once

// One recurrent layer in one direction.

#include "ir/graph.h"

namespace mxrt::ir {

/// The gates of an LSTM are input, forget, cell and output. Those of a GRU are update, reset and
/// candidate.
int64_t gate_count(Cell cell);
/// One for each gate. A GRU has a fourth, added to the candidate's recurrent term before its reset.
int64_t bias_count(Cell cell);

struct RecurrentLayer {
  Cell cell;
  /// (steps, batch, inputs)
  Value x;
  /// (gates * units, inputs), (gates * units, units) and (biases * units)
  Value input_weight, state_weight, bias;
  /// (batch, units): the hidden state, and for an LSTM then the cell's.
  Values states;

  static RecurrentLayer from_operands(Cell cell, const Values& operands);
  Values operands() const;
};

/// The hidden state after each step, then the last states. `training` keeps what a gradient needs.
Values recur(const RecurrentLayer& layer, bool training);

/// From the step's number and the states before and after it, to those to go on with. After an
/// LSTM's states comes its output gate.
using StepAdjuster = std::function<Values(int64_t step, const Values& before, Values after)>;
/// The same from lighter primitives, step by step.
Values unroll(const RecurrentLayer& layer, const StepAdjuster& adjust = {});

// For the back ends and the compiler.

Cell cell_of(const Primitive& primitive);
Values decompose_recurrence(const Primitive& primitive, const Values& operands);
/// The gradients of the operands, from those of the results.
Values differentiate_recurrence(const Recurrence& recurrence, Values operands,
                                const Values& results, const Values& head_gradients);

/// The sizes of a Recurrence or a RecurrenceGradient, and the places of things among its
/// operands and then its results.
struct RecurrenceSizes {
  RecurrenceSizes(Cell cell, const Shape& x, const Shape& state_weight);

  Cell cell;
  int64_t steps, batch, inputs, units;

  int64_t state_count() const { return cell == Cell::kLstm ? 2 : 1; }
  size_t operand_count() const { return 4 + state_count(); }
  /// 0 is the hidden state after each step. The last states follow.
  size_t result(int64_t index) const { return operand_count() + index; }
  size_t reserve() const { return result(1 + state_count()); }
  size_t head_gradient(int64_t result) const { return reserve() + 1 + result; }
  size_t gradient(size_t operand) const { return head_gradient(1 + state_count()) + operand; }
  /// Elements enough for whatever a kernel keeps from forward for backward.
  int64_t reserve_size() const;
};

}  // namespace mxrt::ir

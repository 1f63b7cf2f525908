#pragma once

// ONNX passes sizes as tensors, and computes them from the shapes of others. An import keeps that
// arithmetic as a program in an attribute, which runs when a plan is made for concrete shapes.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

/// An operator with a program, such as "size 1 0; multiply $0 12; return $1 -1". A step names a
/// function and its operands: numbers, or $n for the result of step n. `size i axis` and `rank i`
/// read the shape of input i. Inputs past the operator's own are there only for that.
struct Sized : Operator {
  std::string program;
  int64_t num_args = 0;

  void declare_program(Declaration& d);
  /// What the program returns.
  std::vector<double> numbers(const Call& in) const;
  /// The same as whole numbers. Those that stand for infinity stay far from overflow.
  Ints integers(const Call& in) const;
  /// The result has the dtype of the first input.
  bool complete_types(PartialTypes& types) const override;
};

}  // namespace mxrt::ops

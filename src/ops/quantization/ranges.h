#pragma once

// A quantized array travels with its least and greatest value. Zero stands for zero, and the larger
// magnitude of the two decides the step between integers.

#include "ops/operator.h"

namespace mxrt::ops {

/// Two float32 arrays of shape (1,).
struct Range {
  Value low, high;

  static Range of_numbers(Graph& graph, double low, double high);
  static Range of_elements(Value x);
  /// Checks the two inputs that start at `first`.
  static Range given(const Call& in, size_t first);

  /// The same step, with as much room below zero as above.
  Range symmetric() const;
  /// The least that covers both.
  Range joined(const Range& other) const;
  /// The real number that the integer 1 of this dtype stands for.
  Value step(DType dtype) const;
};

struct Quantized {
  Value integers;
  Range range;

  Value real() const;
  Values outputs() const { return {integers, range.low, range.high}; }
};

/// The 8-bit input at `index`, whose range starts at input `range`.
Quantized quantized_input(const Call& in, size_t index, size_t range, std::string_view name);
/// The integers nearest to x that the dtype holds.
Value round_to(Value x, DType dtype);
inline Quantized quantize(Value x, const Range& range, DType dtype) {
  return {round_to(x / range.step(dtype), dtype), range};
}

/// The range that calibration has found for a result, if any.
struct Calibration {
  std::optional<double> low, high;

  void declare(Declaration& d);
  void validate() const;
  explicit operator bool() const { return low.has_value(); }
  /// Without one, the extremes of x at each call.
  Range range_of(Value x) const;
};

/// An operator that takes some arrays, then a range for each of those that are 8-bit.
struct QuantizedOperator : Operator {
  /// Called by `declare`, in this order.
  void array(Declaration& d, std::string_view name, Port port = {});
  void range(Declaration& d, size_t array, std::string_view low, std::string_view high);
  static void declare_outputs(Declaration& d);

  /// The dtypes of the 8-bit arrays, each of which is known, decide that of the result.
  virtual DType result_type(const std::vector<DType>& given) const = 0;
  /// For the arrays and the first output alone.
  virtual void complete_arrays(PartialShapes& shapes) const = 0;

  void complete_shapes(PartialShapes& shapes) const override;
  bool complete_types(PartialTypes& types) const override;

 protected:
  size_t array_count() const { return arrays_.size(); }
  /// The inputs that have a range, in the order of those.
  std::vector<Quantized> quantized_inputs(const Call& in) const;
  /// All the arrays, as the real numbers that they stand for.
  Values real_inputs(const Call& in) const;
  DType result_type_of(const Call& in) const;

  /// `declare` runs many times, so it starts with this.
  void forget_ports() {
    arrays_.clear();
    ranged_.clear();
  }

 private:
  std::vector<std::string> arrays_;
  std::vector<size_t> ranged_;
};

}  // namespace mxrt::ops

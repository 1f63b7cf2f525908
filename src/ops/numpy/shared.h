#pragma once

// What the operators of mx.np share.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

/// As in NumPy, except that a floating-point type always wins over an integer one.
DType promoted(DType a, DType b);
/// The dtype of a quotient or a mean.
inline DType fractional(DType dtype) { return is_float(dtype) ? dtype : DType::kFloat32; }

/// The results of another operator, in NumPy-shape mode.
Values results_of(std::string_view name, const Values& inputs, const Attributes& attributes = {});
inline Value result_of(std::string_view name, const Values& inputs,
                       const Attributes& attributes = {}) {
  return results_of(name, inputs, attributes)[0];
}

/// Distinct and not negative. None stands for all axes, and an empty tuple for none.
Ints chosen_axes(const std::optional<Ints>& axes, int64_t rank);
/// The axes of an array of this rank that are not among `axes`.
Ints other_axes(const Ints& axes, int64_t rank);
Shape sizes_of(Value x, const Ints& axes);

/// A boolean of rank 0 that is true, or else raises a ValueError where it is read.
Value insisting(Value condition, const std::string& message);

/// x, or for a floating-point type an error where it is read. It cannot be raised at once, since
/// shapes are inferred with float32 in the place of every dtype.
Value whole_numbers(Value x);

/// An operator whose inputs are brought to one dtype. It declares them with `operands`.
class Promoting : public Operator {
 public:
  Values lower(Call& in) const final;
  bool complete_types(PartialTypes& types) const final;

 protected:
  /// The names are separated by spaces.
  static void operands(Declaration& d, std::string_view names);

  /// The results may be of any dtype, and are then cast.
  virtual Values compute(const Call& in, const Values& x) const = 0;
  virtual DType result_dtype(DType common) const { return common; }
  /// For an input that has no say in the common dtype, and keeps its own.
  virtual bool stands_apart(size_t /*input*/) const { return false; }
};

/// One that has no attributes.
struct Formula final : Promoting {
  using Body = Values (*)(const Values&);
  using Typer = DType (*)(DType);

  Formula(std::string_view inputs, Body body, Typer typer = nullptr, int64_t count = 1)
      : inputs(inputs), body(body), typer(typer), count(count) {}
  std::string_view inputs;
  Body body;
  Typer typer;
  int64_t count;

  void declare(Declaration& d) override {
    operands(d, inputs);
    if (count > 1) d.outputs(count);
  }
  Values compute(const Call& /*in*/, const Values& x) const override { return body(x); }
  DType result_dtype(DType common) const override {
    return typer == nullptr ? common : typer(common);
  }
};

}  // namespace mxrt::ops

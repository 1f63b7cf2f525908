// Between real numbers, 8-bit integers and the 32-bit sums of their products.

#include "ir/integers.h"
#include "ops/quantization/ranges.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Takes data, perhaps with its range.
struct Conversion : Operator {
  static void declare_inputs(Declaration& d) {
    for (const char* name : {"data", "min_range", "max_range"}) d.input(name, kAnyDType);
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.front(), &shapes.outputs.front()});
    for (auto* list : {&shapes.inputs, &shapes.outputs}) {
      for (size_t i = 1; i < list->size(); ++i) merge((*list)[i], Shape{1});
    }
  }
  static bool set_types(PartialTypes& types, std::optional<DType> data,
                        std::optional<DType> result) {
    for (auto* list : {&types.inputs, &types.outputs})
      std::fill(list->begin() + 1, list->end(), DType::kFloat32);
    if (!types.inputs[0]) types.inputs[0] = data;
    if (result) types.outputs[0] = result;
    return true;
  }
};

Value single_precision(Value x) {
  expect_float("data", x.dtype());
  return cast(x, DType::kFloat32);
}

struct QuantizeInRange final : Conversion {
  std::string out_type = "uint8";

  void declare(Declaration& d) override {
    d.attribute("out_type", &out_type, "The result's dtype.", Need::kOptional, "int8|uint8");
    declare_inputs(d);
    d.outputs(3);
  }
  DType dtype() const { return out_type == "int8" ? DType::kInt8 : DType::kUint8; }
  Values lower(Call& in) const override {
    const Range range = Range::given(in, 1);
    // In 1.9.1 this operator alone has a whole number of steps.
    const bool is_signed = dtype() == DType::kInt8;
    const Value top = range.symmetric().high;
    const Value steps = single_precision(in[0]) * ((is_signed ? 127 : 255) / select(top, top, 1));
    return Quantized{round_to(steps, dtype()), is_signed ? range.symmetric() : range}.outputs();
  }
  bool complete_types(PartialTypes& types) const override {
    return set_types(types, std::nullopt, dtype());
  }
};

struct Calibrated : Conversion {
  std::string out_type = "int8";
  Calibration calibration;

  void declare_result(Declaration& d) {
    d.attribute("out_type", &out_type,
                "The result's dtype. auto is uint8 for a calibrated range with nothing below 0.",
                Need::kOptional, "auto|int8|uint8");
    calibration.declare(d);
    d.outputs(3);
  }
  void validate() const override { calibration.validate(); }
  DType dtype() const {
    const bool is_unsigned =
        out_type == "auto" ? calibration.low.value_or(-1) >= 0 : out_type == "uint8";
    return is_unsigned ? DType::kUint8 : DType::kInt8;
  }
  Values quantized(Value x) const {
    const Range range = calibration.range_of(x);
    return quantize(x, dtype() == DType::kInt8 ? range.symmetric() : range, dtype()).outputs();
  }
};

struct Quantize final : Calibrated {
  void declare(Declaration& d) override {
    declare_result(d);
    d.input("data", kAnyDType);
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    if (!is_byte(x.dtype())) return quantized(single_precision(x));
    // Without a calibrated range, these integers stand for themselves.
    const Range whole = x.dtype() == DType::kInt8 ? Range::of_numbers(in.graph(), -127.5, 127.5)
                                                  : Range::of_numbers(in.graph(), 0, 255.5);
    return Quantized{x, calibration ? calibration.range_of(x) : whole}.outputs();
  }
  bool complete_types(PartialTypes& types) const override {
    const std::optional<DType> data = types.inputs[0];
    // Graphs are bound without naming their data's dtype, and then it is float32.
    return set_types(types, DType::kFloat32, data && is_byte(*data) ? data : dtype());
  }
};

struct Requantize final : Calibrated {
  void declare(Declaration& d) override {
    declare_result(d);
    declare_inputs(d);
  }
  Values lower(Call& in) const override {
    const Quantized sums{in[0], Range::given(in, 1)};
    return quantized(in[0].dtype() == DType::kInt32 ? sums.real()
                                                    : quantized_input(in, 0, 1, "data").real());
  }
  bool complete_types(PartialTypes& types) const override {
    return set_types(types, std::nullopt, dtype());
  }
};

struct Dequantize final : Conversion {
  std::string out_type = "float32";

  void declare(Declaration& d) override {
    d.attribute("out_type", &out_type, "The result's dtype.", Need::kOptional, "float32");
    declare_inputs(d);
  }
  Values lower(Call& in) const override {
    if (in[0].dtype() == DType::kInt32) return {Quantized{in[0], Range::given(in, 1)}.real()};
    return {quantized_input(in, 0, 1, "data").real()};
  }
  bool complete_types(PartialTypes& types) const override {
    return set_types(types, std::nullopt, DType::kFloat32);
  }
};

const Family kFamily([] {
  define<QuantizeInRange>(
      "_contrib_quantize",
      "Rounds data to 8 bits within a range. Gives the integers and their range.");
  define<Quantize>("_contrib_quantize_v2",
                   "Rounds data to 8 bits, within a calibrated range or its own. Gives the "
                   "integers and their range.");
  define<Requantize>("_contrib_requantize",
                     "Rounds int32 sums to 8 bits, within a calibrated range or their own.");
  define<Dequantize>("_contrib_dequantize", "The real numbers that integers of a range stand for.");
});

}  // namespace
}  // namespace mxrt::ops

// ONNX's QuantizeLinear and DequantizeLinear.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct QuantizeLinear final : ShapePreserving {
  double scale = 1;
  int64_t zero_point = 0;
  std::string dtype = "uint8";

  void declare(Declaration& d) override {
    d.attribute("scale", &scale, "The step between integers.", kRequired);
    d.attribute("zero_point", &zero_point, "The integer that stands for 0.");
    d.attribute("dtype", &dtype, "The result's dtype.", Need::kOptional, "int8|uint8");
    d.input("data");
    d.output("output", result());
  }
  DType result() const { return dtype == "int8" ? DType::kInt8 : DType::kUint8; }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    const auto zero = static_cast<double>(zero_point);
    const double low = (result() == DType::kInt8 ? -128 : 0) - zero;
    const Value steps = saturate(widen(in[0] / scale), low, low + 255);
    return {cast(zero != 0 ? steps + zero : steps, result())};
  }
};

struct DequantizeLinear final : ShapePreserving {
  void declare(Declaration& d) override {
    d.input("data", kAnyDType);
    d.input("scale");
  }
  Values lower(Call& in) const override {
    expect_axes("scale", in[1].shape(), 1);
    const Value scale = in[1].size() == 1 ? in[1] : along_axis(in[1], 0, in[0].rank());
    return {cast(in[0], scale.dtype()) * scale};
  }
};

const Family kFamily([] {
  define<QuantizeLinear>("_onnx_quantize", "Rounds data / scale + zero_point to 8 bits.");
  define<DequantizeLinear>(
      "_onnx_dequantize",
      "Multiplies integers by one scale, or by one for each place on their first axis.");
});

}  // namespace
}  // namespace mxrt::ops

// The casts of automatic mixed precision, which touch only floating-point arrays.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct MixedCast final : ShapePreserving {
  DType dtype = DType::kFloat32;

  DType result(DType given) const { return is_float(given) ? dtype : given; }

  void declare(Declaration& d) override {
    d.attribute("dtype", &dtype, "The dtype of the result, if data is floating-point.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override { return {cast(in[0], result(in[0].dtype()))}; }
  bool complete_types(PartialTypes& types) const override {
    if (const auto given = types.inputs[0]) types.outputs[0] = result(*given);
    return true;
  }
};

struct MixedMulticast final : Operator {
  int64_t count = 1;
  bool cast_narrow = false;

  void declare(Declaration& d) override {
    d.input_count("num_outputs", &count);
    d.attribute("cast_narrow", &cast_narrow, "Choose the narrowest dtype, rather than the widest.");
    for (int64_t i = 0; i < std::min<int64_t>(count, 1 << 20); ++i)
      d.input(join_text("data", i), kAnyDType);
    d.outputs(count);
  }
  std::vector<DType> results(std::vector<DType> dtypes) const {
    std::optional<DType> common;
    for (const DType dtype : dtypes) {
      if (!is_float(dtype)) continue;
      const int64_t growth = size_of(dtype) - size_of(common.value_or(dtype));
      if (!common || (cast_narrow ? growth < 0 : growth > 0)) common = dtype;
    }
    for (DType& dtype : dtypes) dtype = is_float(dtype) ? common.value_or(dtype) : dtype;
    return dtypes;
  }
  Values lower(Call& in) const override {
    std::vector<DType> given;
    for (const Value x : in.inputs()) given.push_back(x.dtype());
    Values outputs;
    for (const DType dtype : results(given)) outputs.push_back(cast(in[outputs.size()], dtype));
    return outputs;
  }
  void complete_shapes(PartialShapes& shapes) const override {
    for (int64_t i = 0; i < count; ++i) unify({&shapes.inputs[i], &shapes.outputs[i]});
  }
  bool complete_types(PartialTypes& types) const override {
    std::vector<DType> given;
    for (const std::optional<DType> dtype : types.inputs) {
      if (!dtype) return true;
      given.push_back(*dtype);
    }
    const std::vector<DType> chosen = results(given);
    types.outputs.assign(chosen.begin(), chosen.end());
    return true;
  }
};

const Family kFamily([] {
  define<MixedCast>("amp_cast", "Converts a floating-point array, and leaves any other.");
  define<MixedMulticast>("amp_multicast", "Brings the floating-point inputs to one dtype.");
});

}  // namespace
}  // namespace mxrt::ops

#include "ops/operator.h"

namespace mxrt::ops {
namespace {

struct ResetArrays final : Operator {
  int64_t num_arrays = 1;

  void declare(Declaration& d) override {
    d.input_count("num_arrays", &num_arrays);
    d.inputs("array_", 1);
    for (int64_t i = 1; i < std::min(num_arrays, kMostArrays); ++i)
      d.input("array_" + std::to_string(i), {.typing = Typing::kFree});
    d.output("output", DType::kFloat32);
  }
  void validate() const override {
    require(num_arrays >= 1 && num_arrays <= kMostArrays, "num_arrays must be from 1 to ",
            kMostArrays, ", not ", num_arrays);
  }
  Values lower(Call& in) const override {
    for (size_t i = 0; i < in.inputs().size(); ++i) in.update(i, full_like(in[i], 0));
    // Every operator has an output.
    return {constant(in.graph(), 0, DType::kFloat32, {1})};
  }

  static constexpr int64_t kMostArrays = 1 << 16;
};

const Family kFamily([] { define<ResetArrays>("reset_arrays", "Fills its inputs with zeros."); });

}  // namespace
}  // namespace mxrt::ops

// What a training step does to all of a model's arrays at once, whatever their dtypes.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

constexpr int64_t kMaxArrays = 1 << 16;

struct ManyArrays : Operator {
  int64_t num_arrays = 1;

  void declare(Declaration& d) override {
    d.input_count("num_arrays", &num_arrays);
    d.inputs("array_", 1);
    for (int64_t i = 1; i < std::min(num_arrays, kMaxArrays); ++i)
      d.input("array_" + std::to_string(i), {.typing = Typing::kFree});
    d.output("output", DType::kFloat32);
  }
  void validate() const override {
    require(num_arrays >= 1 && num_arrays <= kMaxArrays, "num_arrays must be from 1 to ",
            kMaxArrays, ", not ", num_arrays);
  }
};

struct SumsOfSquares final : ManyArrays {
  Values lower(Call& in) const override {
    Values sums;
    for (const Value x : in.inputs())
      sums.push_back(cast(sum(square(as_real(flat(x))), {0}), DType::kFloat32));
    return {concat(sums, 0)};
  }
};

struct ResetArrays final : ManyArrays {
  Values lower(Call& in) const override {
    for (size_t i = 0; i < in.inputs().size(); ++i) in.update(i, full_like(in[i], 0));
    // Every operator has an output.
    return {constant(in.graph(), 0, DType::kFloat32, {1})};
  }
};

const Family kFamily([] {
  define<SumsOfSquares>("multi_sum_sq", "The sum of the squares of each array, in float32.");
  define<ResetArrays>("reset_arrays", "Fills its inputs with zeros.");
});

}  // namespace
}  // namespace mxrt::ops

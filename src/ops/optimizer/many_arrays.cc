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

struct NextLossScale final : ShapePreserving {
  int64_t patience = 0;
  double largest = 0;

  void declare(Declaration& d) override {
    d.attribute("patience", &patience, "The clean steps after which the scale doubles.", kRequired);
    d.attribute("largest", &largest, "The most that it grows to.", kRequired);
    d.input("state");
    d.input("finite", kAnyDType);
  }
  Values lower(Call& in) const override {
    expect_shape("state", in[0], {3}, "the scale, the clean steps and the skipped ones");
    expect_shape("finite", in[1], {1}, "a flag");
    const auto part = [&](int64_t i) { return slice_at(in[0], 0, i); };
    const Value finite = cast(in[1], in[0].dtype());
    const Value clean = select(finite, part(1) + 1, 0);
    const Value grows = equal(clean, static_cast<double>(patience));
    const Value scale =
        select(grows, minimum(part(0) * 2, largest), select(finite, part(0), part(0) / 2));
    const Value place = ramp(finite, 3);
    return {select(equal(place, 0), scale,
                   select(equal(place, 1), select(grows, 0, clean), part(2) + equal(finite, 0)))};
  }
};

const Family kFamily([] {
  define<NextLossScale>("_next_loss_scale", "A loss scaler's numbers after a step.");
  define<SumsOfSquares>("multi_sum_sq", "The sum of the squares of each array, in float32.");
  define<ResetArrays>("reset_arrays", "Fills its inputs with zeros.");
});

}  // namespace
}  // namespace mxrt::ops

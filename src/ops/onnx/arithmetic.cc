// The arithmetic of an imported model, where MXNet's operators have other rules.

#include <limits>

#include "ir/attention.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Held final : ShapePreserving {
  void declare(Declaration& d) override { d.input("data", {.auxiliary = true}); }
  Values lower(Call& in) const override { return {stop_gradient(in[0])}; }
};

struct Where final : Operator {
  void declare(Declaration& d) override {
    d.input("condition", kAnyDType);
    d.input("x");
    d.input("y");
  }
  Values lower(Call& in) const override {
    return {select(cast(cast(in[0], DType::kBool), in[1].dtype()), in[1], in[2])};
  }
};

struct Bitwise final : Operator {
  std::string function = "and";

  void declare(Declaration& d) override {
    d.attribute("function", &function, "How to combine the bits.", Need::kOptional, "and|or|xor");
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    if (function == "and") return {bitwise_and(in[0], in[1])};
    return {function == "or" ? bitwise_or(in[0], in[1]) : bitwise_xor(in[0], in[1])};
  }
};

struct Product final : Operator {
  void declare(Declaration& d) override {
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override { return {matmul(in[0], in[1])}; }
};

struct MaskedAttention final : Operator {
  double scale = 1;
  bool causal = false;
  bool use_bias = false;

  void declare(Declaration& d) override {
    d.attribute("scale", &scale, "Multiplies the products of queries and keys.");
    d.attribute("causal", &causal, "Query i sees no key past i.");
    d.attribute("use_bias", &use_bias, "Add bias to the scaled products.");
    for (const char* name : {"query", "key", "value"}) d.input(name);
    d.input("bias", {.typing = Typing::kWidened, .present = use_bias});
  }
  bool fits_kernel(const Call& in) const {
    const Shape& query = in[0].shape();
    const Shape key{query[0], query[1], in[1].size(2), query[3]};
    // A single query, as in decoding, has no large matrix to save.
    if (in[1].shape() != key || in[2].shape() != key || query[2] <= 1) return false;
    if (!use_bias) return true;
    const Shape scores{query[0], query[1], query[2], key[2]};
    return broadcast_shapes(in[3].shape(), scores) == scores;
  }
  Value by_kernel(const Call& in) const {
    const auto by_time = [](Value x) { return swap_axes(x, 1, 2); };
    const Value lengths = constant(in.graph(), length_of(in[1], 2), DType::kInt64, {in[0].size(0)});
    const Value query = by_time(in[0]);
    const Value key = by_time(in[1]);
    const Value value = by_time(in[2]);
    const ir::Attention attention{.causal = causal, .scale = scale, .dropout = 0, .stream = -1};
    return by_time(attend(attention, query, key, value, lengths, use_bias ? in[3] : Value()));
  }
  Value in_steps(const Call& in) const {
    Value scores = widen(matmul(in[0] * scale, swap_axes(in[1], 2, 3)));
    if (use_bias) scores = scores + widen(in[3]);
    if (causal) {
      const Value is_later = cast(less(positions(scores, 2), positions(scores, 3)), scores.dtype());
      scores = select(is_later, -std::numeric_limits<double>::infinity(), scores);
    }
    return matmul(cast(softmax(scores, 3), in[2].dtype()), in[2]);
  }
  Values lower(Call& in) const override {
    for (const Value x : in.inputs()) expect_axes("each input", x.shape(), 4);
    expect_float("query", in[0].dtype());
    return {fits_kernel(in) ? by_kernel(in) : in_steps(in)};
  }
};

const Family kFamily([] {
  define<Held>("_onnx_constant", "A variable that training leaves alone.");
  define<Where>("_onnx_where", "x where the condition holds, else y. All three broadcast.");
  define<Bitwise>("_onnx_bitwise", "Combines the bits of integers, with broadcasting.");
  define<Product>("_onnx_matmul", "The product of matrices, whose leading axes broadcast.");
  define<MaskedAttention>("_onnx_attention",
                          "Attention over arrays with axes (batch, heads, time, depth).");
});

}  // namespace
}  // namespace mxrt::ops

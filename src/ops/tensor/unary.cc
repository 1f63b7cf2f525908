// Operators that map each element of one array.

#include "ops/operator.h"

namespace mxrt::ops {
namespace {

struct Unary final : Operator {
  explicit Unary(Value (*fn)(Value)) : fn(fn) {}
  Value (*fn)(Value);

  void declare(Declaration& d) override { d.input("data"); }
  Values lower(Call& in) const override { return {fn(in[0])}; }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

struct CastOp final : Operator {
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("dtype", &dtype, "The dtype of the result.", kRequired);
    d.input("data");
    d.output("output", dtype);
  }
  Values lower(Call& in) const override { return {cast(in[0], dtype)}; }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

const Family kFamily([] {
  define<CastOp>("Cast cast", "Converts to another dtype.");
  define("_copy identity", "A copy.", Unary([](Value x) { return x; }));
  define("BlockGrad stop_gradient", "A copy through which no gradient flows.",
         Unary(stop_gradient));
  define("zeros_like", "Zeros of the same shape and dtype.",
         Unary([](Value x) { return full_like(x, 0); }));
  define("ones_like", "Ones of the same shape and dtype.",
         Unary([](Value x) { return full_like(x, 1); }));
  define("negative", "The negation.", Unary(negative));
  define("relu", "The larger of x and 0.", Unary(relu));
  define("exp", "e to the power x.", Unary(exp));
  define("tanh", "The hyperbolic tangent.", Unary(tanh));
});

}  // namespace
}  // namespace mxrt::ops

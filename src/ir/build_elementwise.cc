#include <algorithm>

#include "ir/graph.h"

namespace mxrt::ir {
namespace {

enum class Domain : uint8_t { kAny, kReal };

Value apply(Fn fn, Domain domain, std::initializer_list<Operand> operands) {
  const auto* first = std::find_if(operands.begin(), operands.end(),
                                   [](const Operand& operand) { return bool(operand.value); });
  require(first != operands.end(), "an elementwise function needs at least one array");
  Graph& graph = first->value.graph();
  const DType dtype = first->value.dtype();
  Shape shape = first->value.shape();
  for (const Operand& operand : operands) {
    if (!operand.value) continue;
    require(operand.value.dtype() == dtype, "operands have dtypes ", dtype, " and ",
            operand.value.dtype(), ". Convert one with astype.");
    shape = broadcast_shapes(shape, operand.value.shape());
  }
  const DType working = domain == Domain::kReal && !is_float(dtype) ? DType::kFloat64 : dtype;
  Values values;
  for (const Operand& operand : operands) {
    const Value value = operand.value ? operand.value : constant(graph, operand.number, dtype);
    values.push_back(broadcast_to(cast(value, working), shape));
  }
  return cast(graph.add(Elementwise{fn}, values, {shape, working}), dtype);
}

}  // namespace

#define UNARY(name, domain, ...) \
  Value name(Value a) { return apply(Fn::name, Domain::k##domain, {a}); }
#define BINARY(name, domain, ...) \
  Value name(Operand a, Operand b) { return apply(Fn::name, Domain::k##domain, {a, b}); }
#define TERNARY(name, domain, ...)                        \
  Value name(Operand a, Operand b, Operand c) {           \
    return apply(Fn::name, Domain::k##domain, {a, b, c}); \
  }
#include "ir/elementwise.def"

Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  // Widening lost nothing, and a rounding that nobody asked for need not happen.
  const auto* earlier = std::get_if<Cast>(&node_of(x).primitive);
  if (earlier != nullptr && (earlier->is_implicit || x.dtype() == widened(dtype))) {
    const Value before = x.graph().value(node_of(x).operands[0]);
    if (before.dtype() == dtype) return before;
  }
  return x.graph().add(Cast{}, {x}, {x.shape(), dtype});
}

Value constant(Graph& graph, double number, DType dtype, const Shape& shape) {
  return broadcast_to(graph.add(Constant{number}, {}, {{}, dtype}), shape);
}

Value full_like(Value like, double number) {
  return constant(like.graph(), number, like.dtype(), like.shape());
}

Value iota(Graph& graph, int64_t count) { return graph.add(Iota{}, {}, {{count}, DType::kInt64}); }

Value random(Graph& graph, const Shape& shape, DType dtype) {
  require(dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kInt64,
          "random numbers are not drawn as ", dtype);
  return graph.add(Random{graph.new_random_stream()}, {}, {shape, dtype});
}

Value random_at_least(Graph& graph, const Shape& shape, double threshold) {
  return graph.add(Random{graph.new_random_stream(), threshold}, {}, {shape, DType::kBool});
}

}  // namespace mxrt::ir

// Attention that a graph spells out: product, scaling, softmax, dropout and product.

#include <algorithm>
#include <cmath>

#include "compiler/passes.h"
#include "ir/attention.h"
#include "ir/idiom.h"

namespace mxrt::compiler {
namespace {

using ir::Fn;
using ir::Graph;
using ir::Value;
using ir::Values;

Value operand(Value value, size_t index) {
  return value.graph().value(ir::node_of(value).operands[index]);
}

template <class... Kinds>
bool is(Value value) {
  return ir::is<Kinds...>(ir::node_of(value).primitive);
}

bool is(Value value, Fn fn) {
  return ir::node_of(value).primitive == ir::Primitive(ir::Elementwise{fn});
}

/// Whether it is its operand's matrices, in another precision or another grouping.
bool keeps_matrices(Value value) {
  if (!is<ir::Cast, ir::Reshape>(value)) return false;
  const Value x = operand(value, 0);
  return is_float(x.dtype()) && std::min(x.rank(), value.rank()) >= 2 &&
         x.size(-1) == value.size(-1) && x.size(-2) == value.size(-2);
}

Value matrices_of(Value value) {
  while (keeps_matrices(value)) value = operand(value, 0);
  return value;
}

std::optional<double> number_in(Value value) {
  while (ir::is_view(ir::node_of(value).primitive)) value = operand(value, 0);
  const auto* constant = std::get_if<ir::Constant>(&ir::node_of(value).primitive);
  return constant != nullptr ? std::optional(constant->number) : std::nullopt;
}

/// False if it cannot tell.
bool is_same_along_last_axis(Value value, int depth_left = 16) {
  if (value.rank() == 0 || value.size(-1) == 1) return true;
  const bool keeps_axis = is<ir::Broadcast, ir::Slice, ir::Cast, ir::Elementwise>(value) ||
                          (is<ir::Reshape>(value) && operand(value, 0).rank() > 0 &&
                           operand(value, 0).size(-1) % value.size(-1) == 0);
  return keeps_axis && depth_left > 0 &&
         std::ranges::all_of(ir::node_of(value).operands, [&](int id) {
           return is_same_along_last_axis(value.graph().value(id), depth_left - 1);
         });
}

/// The draws, if the value is Dropout's (x * kept) * factor, with a choice for each element.
const ir::Random* dropout_in(Value value) {
  if (!is(value, Fn::multiply) || !is(operand(value, 0), Fn::multiply)) return nullptr;
  const Value kept = operand(operand(value, 0), 1);
  if (!is<ir::Cast>(kept) || operand(kept, 0).dtype() != DType::kBool) return nullptr;
  const auto* draws = std::get_if<ir::Random>(&ir::node_of(operand(kept, 0)).primitive);
  return draws != nullptr && number_in(operand(value, 1)) == 1 / (1 - draws->threshold) ? draws
                                                                                        : nullptr;
}

/// One Attention node for probabilities @ values, if that is what they are.
Value as_attention(Value probabilities, Value values, const std::vector<bool>& is_shared) {
  ir::Attention attention{.causal = false, .scale = 1, .dropout = 0, .stream = -1};
  // Probabilities that something else reads must be computed anyway.
  bool alone = true;
  const auto descend = [&](Value from) {
    for (; keeps_matrices(from); from = operand(from, 0)) alone = alone && !is_shared[from.id()];
    alone = alone && !is_shared[from.id()];
    return from;
  };
  probabilities = descend(probabilities);
  if (const ir::Random* draws = dropout_in(probabilities)) {
    attention.dropout = draws->threshold;
    attention.stream = draws->stream;
    probabilities = descend(operand(operand(probabilities, 0), 0));
  }
  const Values softmax = ir::marked(ir::Idiom::kSoftmax, probabilities);
  if (softmax.empty() || !alone || (softmax.size() > 1 && !is_same_along_last_axis(softmax[1])))
    return {};

  Value scores = matrices_of(softmax[0]);
  while (is(scores, Fn::multiply) || is(scores, Fn::divide)) {
    const std::optional<double> number = number_in(operand(scores, 1));
    if (!number || !(*number > 0)) return {};
    attention.scale *= is(scores, Fn::multiply) ? *number : 1 / *number;
    scores = matrices_of(operand(scores, 0));
  }
  // The kernels scale in float32.
  if (!std::isnormal(static_cast<float>(attention.scale))) return {};
  // A single query, as in decoding, has no large matrix to save.
  if (!is<ir::MatMul>(scores) || scores.dtype() != values.dtype() || scores.size(-2) == 1 ||
      operand(scores, 0).size(-1) != values.size(-1))
    return {};

  // Each head counts as an example.
  const int64_t batch = element_count(scores.shape(), 0, scores.rank() - 2);
  const auto one_head = [&](Value x) { return ir::reshape(x, {batch, x.size(-2), 1, x.size(-1)}); };
  const Value lengths = softmax.size() > 1
                            ? ir::reshape(ir::slice_axis(softmax[1], -1, 0, 1), {batch})
                            : ir::constant(values.graph(), static_cast<double>(values.size(-2)),
                                           DType::kInt64, {batch});
  return ir::attend(attention, one_head(operand(scores, 0)),
                    one_head(ir::swap_axes(operand(scores, 1), -1, -2)), one_head(values), lengths);
}

}  // namespace

std::optional<Graph> find_attention(const Graph& graph) {
  bool has_softmax = false;
  for (int id = 0; id < graph.size(); ++id)
    has_softmax |= ir::is_mark(ir::Idiom::kSoftmax, graph[id]);
  if (!has_softmax) return std::nullopt;
  const std::vector<int> uses = ir::count_uses(graph);
  std::vector<bool> is_shared(graph.input_count());
  return ir::rewrite(graph, [&](Graph& target, int id, const Values& operands) {
    const ir::Node& node = graph[id];
    Value value;
    if (ir::is<ir::MatMul>(node.primitive))
      value = as_attention(operands[0], operands[1], is_shared);
    value = value ? ir::reshape(value, node.type.shape)
                  : target.add(node.primitive, operands, node.type);
    is_shared.resize(target.size());
    is_shared[value.id()] = uses[id] > 1;
    return value;
  });
}

}  // namespace mxrt::compiler

// Attention that a graph spells out: product, scaling, softmax, dropout and product.

#include <cmath>

#include "compiler/passes.h"
#include "ir/attention.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

using namespace ir;         // NOLINT(google-build-using-namespace): nearly every name is from these
using namespace ir::match;  // NOLINT(google-build-using-namespace)

/// Whether it is its operand's matrices, in another precision or another grouping.
bool keeps_matrices(const Graph& graph, int id) {
  if (!is<Cast, Reshape>(graph[id].primitive)) return false;
  const Shape& to = graph[id].type.shape;
  const auto& [from, dtype] = graph[graph[id].operands[0]].type;
  return is_float(dtype) && std::min(from.size(), to.size()) >= 2 &&
         std::equal(from.end() - 2, from.end(), to.end() - 2);
}

/// False if it cannot tell.
bool is_same_along_last_axis(const Graph& graph, int id, int depth_left = 16) {
  const auto& [primitive, operands, type, layer] = graph[id];
  if (type.shape.empty() || type.shape.back() == 1) return true;
  const auto splits_last_axis = [&](const Shape& from) {
    return !from.empty() && from.back() % graph[id].type.shape.back() == 0;
  };
  const bool keeps_axis =
      is<Broadcast, Slice, Cast, Elementwise>(primitive) ||
      (is<Reshape>(primitive) && splits_last_axis(graph[operands[0]].type.shape));
  return keeps_axis && depth_left > 0 && std::ranges::all_of(operands, [&](int operand) {
           return is_same_along_last_axis(graph, operand, depth_left - 1);
         });
}

/// One Attention node for the product, if it is probabilities times values.
Value as_attention(const Graph& graph, int product, const std::vector<int>& uses,
                   const Copier& to) {
  Attention attention{.causal = false, .scale = 1, .dropout = 0, .stream = -1};
  // Probabilities that something else reads must be computed anyway.
  const auto used = [&](int times) {
    return [&uses, times](const Graph&, int id) { return uses[id] == times; };
  };
  const auto alone = [&](auto pattern) {
    return past(all(keeps_matrices, used(1)), all(used(1), pattern));
  };
  int softmax = -1;
  int draws = -1;
  const auto plain = bind(softmax, marked(Idiom::kSoftmax));
  // The dropout and its mark both read what is dropped.
  const auto dropped =
      marked(Idiom::kDropout,
             all(used(2), either(plain, all(keeps_matrices, reading(alone(plain))))), bind(draws));
  if (!node<MatMul>(alone(either(plain, dropped)))(graph, product)) return {};
  if (draws >= 0) {
    attention.dropout = std::get<Random>(graph[draws].primitive).threshold;
    attention.stream = std::get<Random>(graph[draws].primitive).stream;
  }
  const Ids& inputs = graph[softmax].operands;
  const bool has_lengths = inputs.size() > 2;
  if (has_lengths && !is_same_along_last_axis(graph, inputs[2])) return {};

  int scores = behind(keeps_matrices, graph, inputs[1]);
  double number = 0;
  const auto multiplied = call(Fn::multiply, kAny, positive_number(number));
  while (either(multiplied, call(Fn::divide, kAny, positive_number(number)))(graph, scores)) {
    attention.scale *= multiplied(graph, scores) ? number : 1 / number;
    scores = behind(keeps_matrices, graph, graph[scores].operands[0]);
  }
  // The kernels scale in float32.
  if (!is<MatMul>(graph[scores].primitive) || !std::isnormal(static_cast<float>(attention.scale)))
    return {};
  const Value query = to[graph[scores].operands[0]];
  const Value key = swap_axes(to[graph[scores].operands[1]], -1, -2);
  const Value values = to[graph[product].operands[1]];
  // A single query, as in decoding, has no large matrix to save.
  if (query.dtype() != values.dtype() || query.size(-2) == 1 || query.size(-1) != values.size(-1))
    return {};

  // Each head counts as an example.
  const int64_t batch = element_count(query.shape(), 0, query.rank() - 2);
  const auto one_head = [&](Value x) { return reshape(x, {batch, x.size(-2), 1, x.size(-1)}); };
  const Value lengths = has_lengths ? reshape(slice_axis(to[inputs[2]], -1, 0, 1), {batch})
                                    : constant(to.graph(), static_cast<double>(values.size(-2)),
                                               DType::kInt64, {batch});
  return reshape(attend(attention, one_head(query), one_head(key), one_head(values), lengths),
                 graph[product].type.shape);
}

}  // namespace

void find_attention(Graph& graph) {
  if (!graph.any_node(is<Mark>) || !graph.any_node(is<MatMul>)) return;
  const std::vector<int> uses = count_uses(graph);
  graph = rewrite(graph, [&](const Copier& to, int id) {
    const Value attention = as_attention(graph, id, uses, to);
    return attention ? attention : to.copy(id);
  });
}

}  // namespace mxrt::compiler

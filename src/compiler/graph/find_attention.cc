// Attention that a graph spells out: product, scaling, a bias, softmax, dropout and product.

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

/// Goes back through products and quotients by numbers, and gathers those in `scale`.
int behind_scaling(const Graph& graph, int id, double& scale) {
  double number = 0;
  const auto multiplied = call(Fn::multiply, kAny, positive_number(number));
  id = behind(keeps_matrices, graph, id);
  while (either(multiplied, call(Fn::divide, kAny, positive_number(number)))(graph, id)) {
    scale *= multiplied(graph, id) ? number : 1 / number;
    id = behind(keeps_matrices, graph, graph[id].operands[0]);
  }
  return id;
}

/// A term of the scores, with four axes. The first counts `examples`, and the second their heads.
Value as_bias(Value term, int64_t examples) {
  const Shape scores = term.shape();
  while (is<Broadcast>(node_of(term).primitive))
    term = term.graph().value(node_of(term).operands[0]);
  const int64_t rank = term.rank();
  if (rank == 4 && scores[0] == examples) return term;
  if (element_count(term.shape(), 0, rank - 2) > 1) {
    Shape whole = scores;
    std::copy_n(term.shape().end() - 2, 2, whole.end() - 2);
    term = broadcast_to(term, whole);
  }
  return reshape(term, {element_count(term.shape(), 0, rank - 2), 1, term.size(-2), term.size(-1)});
}

/// One Attention node for the product, if it is probabilities times values.
Value as_attention(const Graph& graph, int product, const std::vector<int>& uses,
                   const std::vector<bool>& is_trained, const Copier& to) {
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

  int scores = behind_scaling(graph, inputs[1], attention.scale);
  const double bias_scale = attention.scale;
  int term = -1;
  if (call(Fn::add)(graph, scores)) {
    const Ids& terms = graph[scores].operands;
    double unused = 1;
    const int first = is<MatMul>(graph[behind_scaling(graph, terms[0], unused)].primitive) ? 0 : 1;
    term = terms[1 - first];
    // The gradient of a bias takes all the steps that fusing would save.
    if (is_trained[term]) return {};
    scores = behind_scaling(graph, terms[first], attention.scale);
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

  // Each head counts as an example, unless a bias tells them apart.
  const int64_t matrices = element_count(query.shape(), 0, query.rank() - 2);
  if (matrices == 0) return {};
  const bool has_heads = term >= 0 && to[term].rank() == 4 && !has_lengths;
  const int64_t batch = has_heads ? to[term].size(0) : matrices;
  const auto by_time = [&](Value x) {
    if (batch == matrices) return reshape(x, {batch, x.size(-2), 1, x.size(-1)});
    return swap_axes(reshape(x, {batch, matrices / batch, x.size(-2), x.size(-1)}), 1, 2);
  };
  const Value lengths = has_lengths ? reshape(slice_axis(to[inputs[2]], -1, 0, 1), {batch})
                                    : constant(to.graph(), static_cast<double>(values.size(-2)),
                                               DType::kInt64, {batch});
  Value bias = term >= 0 ? as_bias(to[term], batch) : Value();
  if (bias && bias_scale != 1) bias = widen(bias) * bias_scale;
  const Value result =
      attend(attention, by_time(query), by_time(key), by_time(values), lengths, bias);
  return reshape(batch == matrices ? result : swap_axes(result, 1, 2), graph[product].type.shape);
}

/// Whether each node has a gradient to pass to one of the inputs.
std::vector<bool> find_trained(const Graph& graph, std::span<const int> inputs) {
  std::vector<bool> is_trained(graph.size());
  for (const int input : inputs) is_trained[input] = true;
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    is_trained[id] =
        is_float(graph[id].type.dtype) &&
        std::ranges::any_of(graph[id].operands, [&](int from) { return is_trained[from]; });
  }
  return is_trained;
}

}  // namespace

void find_attention(Graph& graph, std::span<const int> wanted) {
  if (!graph.any_node(is<Mark>) || !graph.any_node(is<MatMul>)) return;
  const std::vector<int> uses = count_uses(graph);
  const std::vector<bool> is_trained = find_trained(graph, wanted);
  graph = rewrite(graph, [&](const Copier& to, int id) {
    const Value attention = as_attention(graph, id, uses, is_trained, to);
    return attention ? attention : to.copy(id);
  });
}

}  // namespace mxrt::compiler

// A convolution is linear, so shifting and scaling its channels is a change of its bias and weight.

#include "compiler/passes.h"
#include "ir/integers.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

using namespace ir;         // NOLINT(google-build-using-namespace): nearly every name is from these
using namespace ir::match;  // NOLINT(google-build-using-namespace)

/// A node after a convolution, and its other operand before broadcasting. A cast has none.
struct Link {
  int id;
  int vector;
};

/// The nodes after the convolution that can go into it.
InlineVector<Link> find_links(const Graph& graph, int convolution, const std::vector<int>& readers,
                              const Stability& stability) {
  const DType dtype = graph[convolution].type.dtype;
  const bool has_stable_weight = stability.is_stable(graph[convolution].operands[1]);
  InlineVector<Link> links;
  size_t complete = 0;
  for (int last = convolution; readers[last] >= 0; last = readers[last]) {
    Link link{readers[last], -1};
    const Node& node = graph[link.id];
    const bool is_wide = graph[last].type.dtype != dtype;
    const auto so_far = exactly(last);
    const auto vector = varying_only_along(1, link.vector);
    const auto commuting = [&](Fn fn) {
      return either(call(fn, so_far, vector), call(fn, vector, so_far));
    };
    if (is<Cast>(node.primitive)) {
      // Batch norm widens a half type, and narrows its result again.
      if (!has_stable_weight || !is_half(dtype) ||
          node.type.dtype != (is_wide ? dtype : DType::kFloat32))
        break;
    } else if (commuting(Fn::multiply)(graph, link.id)) {
      // A small factor would take float16 weights below their range. Batch norm's is float32.
      if (!has_stable_weight || !stability.is_fixed(link.vector) ||
          node.type.dtype == DType::kFloat16)
        break;
    } else if (!either(commuting(Fn::add), call(Fn::subtract, so_far, vector))(graph, link.id)) {
      break;
    }
    if (is_wide && link.vector >= 0 && !stability.is_stable(link.vector)) break;
    links.push_back(link);
    // What stays wide may not be given rounded, or overflowed.
    if (node.type.dtype == dtype) complete = links.size();
  }
  links.resize(complete);
  return links;
}

Value folded(const Graph& graph, int convolution, const InlineVector<Link>& links,
             const Copier& to) {
  const TensorType& type = graph[convolution].type;
  Values operands = to.operands(convolution);
  Value& weight = operands[1];
  Value bias;
  for (const Link& link : links) {
    if (link.vector < 0) continue;
    const Value source = to[link.vector];
    const Value vector = broadcast_to(reshape(source, {source.size()}), {type.shape[1]});
    const auto like_vector = [&](Value x) { return cast(x, vector.dtype()); };
    if (call(Fn::multiply)(graph, link.id)) {
      weight = cast(like_vector(weight) * along_axis(vector, 0, weight.rank()), type.dtype);
      if (bias) bias = cast(like_vector(bias) * vector, type.dtype);
    } else {
      const Value shift = call(Fn::add)(graph, link.id) ? vector : -vector;
      bias = cast(bias ? like_vector(bias) + shift : shift, type.dtype);
    }
  }
  const Value result = to.graph().add_copy(graph, convolution, operands);
  return bias ? result + along_axis(bias, 1, result.rank()) : result;
}

}  // namespace

void fold_into_weights(Graph& graph, const Interface& interface) {
  if (!graph.any_node(is<Convolution>)) return;
  const Stability stability(graph, interface);
  const std::vector<int> readers = sole_readers(graph);
  // For each node that is folded, its convolution.
  std::vector<int> owner(graph.size(), -1);
  graph = rewrite(graph, [&](const Copier& to, int id) {
    if (is<Convolution>(graph[id].primitive) && !is_integer_product(graph, id)) {
      const InlineVector<Link> links = find_links(graph, id, readers, stability);
      // Two convolutions of a single pixel may each be the other's bias.
      if (links.empty() ||
          std::ranges::any_of(links, [&](Link link) { return owner[link.id] >= 0; }))
        return to.copy(id);
      owner[id] = id;
      for (const Link& link : links) owner[link.id] = id;
    }
    if (owner[id] < 0) return to.copy(id);
    if (readers[id] >= 0 && owner[readers[id]] == owner[id]) return Value();
    return folded(graph, owner[id], find_links(graph, owner[id], readers, stability), to);
  });
}

}  // namespace mxrt::compiler

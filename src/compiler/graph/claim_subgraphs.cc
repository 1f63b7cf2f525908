// The compiler knows what can join a product's kernel, and the back end what that kernel can do.

#include <ranges>
#include <unordered_map>

#include "compiler/passes.h"
#include "ir/integers.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

using namespace ir;         // NOLINT(google-build-using-namespace): nearly every name is from these
using namespace ir::match;  // NOLINT(google-build-using-namespace)

/// An elementwise node that is the only reader of the product, or of the stage before it. Or else
/// the end of an activation that reads that several times, such as x * sigmoid(x).
struct Stage {
  /// What its other operand is.
  enum class Kind : uint8_t { kNone, kNumber, kPerChannel, kFull };

  int id = -1;
  Kind kind = Kind::kNone;
  /// Before broadcasting.
  int other = -1;
  bool other_is_first = false;
  /// For such an activation: what it reads, and then its nodes.
  Ids activation{};

  bool has_input() const { return kind == Kind::kPerChannel || kind == Kind::kFull; }
};

struct Claim {
  int product;
  std::vector<Stage> stages{};
  std::shared_ptr<const Graph> body{};
};

/// The channels of a matrix product are its columns.
int64_t channel_axis(const Node& product, const Node& node) {
  return is<MatMul>(product.primitive) ? std::ssize(node.type.shape) - 1 : 1;
}

/// `input`, and the elementwise nodes that turn it into one value with the help of only constants.
/// Nothing else reads any of them but the last. Empty if there are none.
Ids find_activation(const Graph& graph, const std::vector<int>& uses, int input) {
  constexpr int kReach = 48;
  Ids nodes{input};
  const auto is_member = [&](int id) { return std::ranges::count(nodes, id) > 0; };
  const auto is_known = [&](int id) { return is_member(id) || number_in(graph, id); };
  int64_t unmet = uses[input];
  for (int id = input + 1; id < std::min(graph.size(), input + kReach); ++id) {
    const int64_t met = std::ranges::count_if(graph[id].operands, is_member);
    if (met == 0 || uses[id] == 0) continue;
    if (!is<Elementwise>(graph[id].primitive) || !std::ranges::all_of(graph[id].operands, is_known))
      break;
    nodes.push_back(id);
    if (unmet == met) return nodes;
    unmet += uses[id] - met;
  }
  return {};
}

void find_stages(const Graph& graph, const std::vector<int>& readers, const std::vector<int>& uses,
                 const std::vector<bool>& taken, Claim& claim) {
  constexpr size_t kMostStages = 8;
  const Node& product = graph[claim.product];
  for (int last = claim.product, next = 0; claim.stages.size() < kMostStages; last = next) {
    if (readers[last] < 0) {
      Ids activation = find_activation(graph, uses, last);
      if (activation.empty()) return;
      next = activation.back();
      claim.stages.push_back({.id = next, .activation = std::move(activation)});
      continue;
    }
    Stage stage{next = readers[last]};
    if (taken[next]) return;
    const Node& node = graph[stage.id];
    const Shape& shape = node.type.shape;
    // A dense layer gives the rows of its product several axes again.
    if (is<Reshape>(node.primitive) && product.type.shape.size() == 2 && shape.size() >= 2 &&
        shape.back() == product.type.shape[1])
      continue;
    if (!is<Elementwise>(node.primitive) || node.operands.size() > 2) return;
    if (node.operands.size() == 2) {
      const bool adds = call(Fn::add)(graph, stage.id);
      const int other = stage.other = node.operands[node.operands[0] == last ? 1 : 0];
      const bool is_broadcast = is<Broadcast>(graph[other].primitive);
      stage.other_is_first = node.operands[0] != last && !adds;
      if (!adds && number_in(graph, other)) {
        stage.kind = Stage::Kind::kNumber;
      } else if ((is_broadcast || claim.stages.empty()) &&
                 varying_only_along(channel_axis(product, node), stage.other)(graph, other)) {
        stage.kind = Stage::Kind::kPerChannel;
      } else if (!is_broadcast) {
        stage.kind = Stage::Kind::kFull;
      } else {
        return;
      }
    }
    claim.stages.push_back(stage);
  }
}

Shape input_shape(const Node& product, const Stage& stage) {
  const Shape& shape = product.type.shape;
  return stage.kind == Stage::Kind::kFull ? shape : Shape{shape[channel_axis(product, product)]};
}

Value copy_activation(const Graph& graph, const Ids& nodes, Value input) {
  Values copies{input};
  for (const int id : nodes | std::views::drop(1)) {
    Values operands;
    for (const int operand : graph[id].operands) {
      const std::optional<double> number = number_in(graph, operand);
      operands.push_back(number ? full_like(input, *number)
                                : copies[std::ranges::find(nodes, operand) - nodes.begin()]);
    }
    input.graph().set_layer(graph[id].layer);
    copies.push_back(input.graph().add(graph[id].primitive, operands, TensorType(input.type())));
  }
  return copies.back();
}

/// The product and its stages, all in the product's shape. `ends` gets the node of each stage.
Graph make_offer(const Graph& graph, const Claim& claim, Ids& ends) {
  const Node& product = graph[claim.product];
  Graph offer;
  Values operands;
  for (const int operand : product.operands)
    operands.push_back(offer.add_input(graph[operand].type));
  for (const Stage& stage : claim.stages) {
    if (stage.has_input()) offer.add_input({input_shape(product, stage), product.type.dtype});
  }
  Value latest = offer.add_copy(graph, claim.product, operands);
  int next_input = 2;
  for (const Stage& stage : claim.stages) {
    if (!stage.activation.empty()) {
      latest = copy_activation(graph, stage.activation, latest);
      ends.push_back(latest.id());
      continue;
    }
    offer.set_layer(graph[stage.id].layer);
    Value other = stage.has_input() ? offer.value(next_input++) : Value();
    if (stage.kind == Stage::Kind::kNumber)
      other = full_like(latest, number_in(graph, stage.other).value_or(0));
    if (stage.kind == Stage::Kind::kPerChannel)
      other = broadcast_to(along_axis(other, channel_axis(product, product), latest.rank()),
                           latest.shape());
    operands = {latest};
    if (other) operands.insert(stage.other_is_first ? operands.begin() : operands.end(), other);
    latest = offer.add(graph[stage.id].primitive, operands, product.type);
    ends.push_back(latest.id());
  }
  offer.add_output(latest);
  return offer;
}

/// Leaves the stages that the back end takes.
void negotiate(const Graph& graph, bool has_stable_weight, const Backend& backend, Claim& claim) {
  Ids ends;
  Graph offer = make_offer(graph, claim, ends);
  const int last = backend.claim(offer, has_stable_weight);
  claim.stages.resize(std::ranges::upper_bound(ends, last) - ends.begin());
  if (claim.stages.empty()) return;
  claim.body = std::make_shared<Graph>(last == ends.back() ? std::move(offer)
                                                           : make_offer(graph, claim, ends));
}

Value add_fused(const Graph& graph, const Claim& claim, const Copier& to) {
  const Node& product = graph[claim.product];
  to.graph().set_layer(product.layer);
  Values operands = to.operands(claim.product);
  for (const Stage& stage : claim.stages) {
    if (!stage.has_input()) continue;
    const Value other = to[stage.other];
    const Shape shape = input_shape(product, stage);
    operands.push_back(other.size() == 1 ? broadcast_to(reshape(other, {1}), shape)
                                         : reshape(other, shape));
  }
  return reshape(to.graph().add(Fused{claim.body}, operands, product.type),
                 graph[claim.stages.back().id].type.shape);
}

}  // namespace

void claim_subgraphs(Graph& graph, const Interface& interface, const Backend& backend) {
  if (!graph.any_node(is<Convolution, MatMul>)) return;
  const Stability stability(graph, interface);
  const std::vector<int> readers = sole_readers(graph);
  const std::vector<int> uses = count_uses(graph);
  std::vector<bool> taken(graph.size());
  std::unordered_map<int, Claim> by_last_node;
  for (int product = 0; product < graph.size(); ++product) {
    if (!is<Convolution, MatMul>(graph[product].primitive) || is_integer_product(graph, product))
      continue;
    Claim claim{product};
    find_stages(graph, readers, uses, taken, claim);
    if (!claim.stages.empty())
      negotiate(graph, stability.is_stable(graph[product].operands[1]), backend, claim);
    if (claim.stages.empty()) continue;
    int last = product;
    for (const Stage& stage : claim.stages) {
      const int start = stage.activation.empty() ? stage.id : stage.activation[0];
      for (; last != start; last = readers[last]) taken[last] = true;
      for (const int id : stage.activation) taken[id] = true;
      taken[last = stage.id] = true;
    }
    by_last_node.emplace(last, std::move(claim));
  }
  if (by_last_node.empty()) return;
  graph = rewrite(graph, [&](const Copier& to, int id) {
    if (!taken[id]) return to.copy(id);
    const auto claim = by_last_node.find(id);
    return claim != by_last_node.end() ? add_fused(graph, claim->second, to) : Value();
  });
}

}  // namespace mxrt::compiler

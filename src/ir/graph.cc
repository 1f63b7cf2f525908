#include "ir/graph.h"

#include <algorithm>
#include <unordered_set>

namespace mxrt::ir {

const TensorType& Value::type() const { return node_of(*this).type; }

size_t Node::hash() const {
  size_t hash = primitive.index();
  const auto mix = [&](size_t word) { hash = (hash ^ word) * 0x9E3779B97F4A7C15 + (hash >> 29); };
  for (const int operand : operands) mix(operand);
  for (const int64_t size : type.shape) mix(size);
  // Nodes that differ in nothing else come by the thousand.
  if (const auto* constant = std::get_if<Constant>(&primitive))
    mix(std::hash<double>()(constant->number));
  if (const auto* argument = std::get_if<Argument>(&primitive)) mix(argument->slot);
  if (const auto* host = std::get_if<Host>(&primitive))
    mix(std::hash<const void*>()(host->function.get()));
  if (const auto* random = std::get_if<Random>(&primitive)) mix(random->stream);
  if (const auto* slice = std::get_if<Slice>(&primitive)) {
    for (const int64_t start : slice->start) mix(start);
  }
  return hash;
}

Value Graph::add_input(TensorType type) {
  require(input_count_++ == size(), "the inputs of a graph must be added first");
  return add(Input{}, {}, std::move(type));
}

Value Graph::add(Primitive primitive, const Values& operands, TensorType type) {
  element_count(type.shape);  // refuses impossible shapes
  nodes_.push_back({std::move(primitive), ids_of(operands), std::move(type)});
  return value(size() - 1);
}

Values Graph::values(const Ids& ids) {
  Values result;
  result.reserve(ids.size());
  for (const int id : ids) result.push_back(value(id));
  return result;
}

Ids ids_of(const Values& values) {
  Ids ids;
  ids.reserve(values.size());
  for (const Value value : values) ids.push_back(value.id());
  return ids;
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const int output : graph.outputs()) ++uses[output];
  for (int id = graph.size() - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    for (const int operand : graph[id].operands) ++uses[operand];
  }
  return uses;
}

Ids ancestors(const Graph& graph, const Ids& roots, const std::function<bool(int)>& leaf) {
  std::unordered_set<int> seen;
  Ids pending = roots;
  while (!pending.empty()) {
    const int id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second || leaf(id)) continue;
    pending.insert(pending.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  Ids found(seen.begin(), seen.end());
  std::sort(found.begin(), found.end());
  return found;
}

Values replay(const Graph& source, const Ids& roots, std::unordered_map<int, Value> bound,
              Graph& target) {
  const auto look_up = [&](const Ids& ids) {
    Values values;
    for (const int id : ids) values.push_back(bound.at(id));
    return values;
  };
  for (const int id : ancestors(source, roots, [&](int id) { return bound.contains(id); })) {
    if (bound.contains(id)) continue;
    const Node& node = source[id];
    require(!is<Input>(node.primitive), "input ", id, " of a copied graph has no value");
    bound[id] = target.add(node.primitive, look_up(node.operands), node.type);
  }
  return look_up(roots);
}

Graph extract(const Graph& source, const Ids& leaves, const Ids& roots) {
  Graph target;
  std::unordered_map<int, Value> bound;
  for (const int leaf : leaves) bound.emplace(leaf, target.add_input(source[leaf].type));
  for (const Value root : replay(source, roots, std::move(bound), target)) target.add_output(root);
  return target;
}

Graph rewrite(const Graph& source, const Rewriter& rewriter) {
  Graph target;
  const std::vector<int> uses = count_uses(source);
  Values renamed(source.size());
  Values operands;
  for (int id = 0; id < source.size(); ++id) {
    if (id < source.input_count()) {
      renamed[id] = target.add_input(source[id].type);
    } else if (uses[id] > 0) {
      operands.clear();
      for (const int operand : source[id].operands) operands.push_back(renamed[operand]);
      renamed[id] = rewriter(target, id, operands);
    }
  }
  for (const int output : source.outputs()) target.add_output(renamed[output]);
  return target;
}

}  // namespace mxrt::ir

#include "ir/graph.h"

#include <algorithm>
#include <numeric>

#include "base/key.h"

namespace mxrt::ir {

const TensorType& Value::type() const { return node_of(*this).type; }

size_t hash_of(const Primitive& primitive) {
  size_t hash = primitive.index();
  const auto mix = [&](size_t word) { mix_hash(hash, word); };
  // Nodes that differ in nothing else come by the thousand.
  match_kind(
      primitive, [&](const Constant& p) { mix(std::bit_cast<size_t>(p.number)); },
      [&](const Argument& p) { mix(p.slot); }, [&](const Random& p) { mix(p.stream); },
      [&](const Attention& p) { mix(p.stream); },
      [&](const Elementwise& p) { mix(static_cast<size_t>(p.fn)); },
      [&](const Host& p) { mix(std::hash<const void*>()(p.function.get())); },
      [&](const Slice& p) { std::ranges::for_each(p.start, mix); }, [](const auto&) {});
  return hash;
}

size_t Node::hash() const {
  size_t hash = hash_of(primitive);
  for (const int operand : operands) mix_hash(hash, operand);
  for (const int64_t size : type.shape) mix_hash(hash, size);
  return hash;
}

size_t Graph::hash() const {
  size_t hash = 0;
  for (int id = 0; id < size_; ++id) mix_hash(hash, (*this)[id].hash());
  return hash;
}

bool Fused::operator==(const Fused& other) const { return *body == *other.body; }

const Primitive& core_of(const Primitive& primitive) {
  const auto* fused = std::get_if<Fused>(&primitive);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the header refuses temporaries
  return fused != nullptr ? (*fused->body)[fused->body->input_count()].primitive : primitive;
}

std::vector<Node>& Graph::next_block() {
  if (size_++ % kBlock == 0) blocks_.emplace_back().reserve(kBlock);
  return blocks_.back();
}

Value Graph::add_input(TensorType type) {
  require(input_count_++ == size(), "the inputs of a graph must be added first");
  return add(Input{}, {}, std::move(type));
}

Value Graph::add(Primitive primitive, const Values& operands, TensorType type) {
  element_count(type.shape);  // refuses impossible shapes
  next_block().push_back({std::move(primitive), ids_of(operands), std::move(type), layer_});
  return value(size_ - 1);
}

Values Graph::add_several(Primitive primitive, const Values& operands,
                          const std::vector<TensorType>& types) {
  const Value all = add(std::move(primitive), operands, {{0}, types[0].dtype});
  Values results;
  for (const TensorType& type : types)
    results.push_back(add(Result{static_cast<int>(results.size())}, {all}, type));
  return results;
}

Value Graph::add_copy(const Graph& source, int id, const Values& operands) {
  const Node& node = source[id];
  if (const auto* result = std::get_if<Result>(&node.primitive))
    return value(operands[0].id() + 1 + result->index);
  const Value copy = value(size_);
  next_block().emplace_back(node).operands = ids_of(operands);
  if (!has_several_results(node.primitive)) return copy;
  for (const int result : source.results_of(id))
    next_block().emplace_back(source[result]).operands = {copy.id()};
  return copy;
}

Ids Graph::results_of(int id) const {
  int end = id + 1;
  while (end < size_ && is<Result>((*this)[end].primitive)) ++end;
  return has_several_results((*this)[id].primitive) ? id_range(id + 1, end) : Ids{id};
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

std::vector<int> sole_readers(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<int> readers(graph.size(), -1);
  for (int id = 0; id < graph.size(); ++id) {
    for (const int operand : graph[id].operands) {
      if (uses[id] > 0 && uses[operand] == 1) readers[operand] = id;
    }
  }
  return readers;
}

Ids id_range(int begin, int end) {
  Ids ids(end - begin);
  std::iota(ids.begin(), ids.end(), begin);
  return ids;
}

Ids ancestors(const Graph& graph, const Ids& roots, const std::function<bool(int)>& leaf) {
  // From a heap the ids come in falling order, so repeats come together.
  InlineVector<int> pending(roots.begin(), roots.end());
  std::ranges::make_heap(pending);
  Ids found;
  while (!pending.empty()) {
    std::ranges::pop_heap(pending);
    const int id = pending.back();
    pending.pop_back();
    if (!found.empty() && found.back() == id) continue;
    found.push_back(id);
    if (leaf(id)) continue;
    for (const int operand : graph[id].operands) {
      pending.push_back(operand);
      std::ranges::push_heap(pending);
    }
  }
  std::ranges::reverse(found);
  return found;
}

Values Copier::operands(int id) const {
  Values values;
  for (const int operand : (*source_)[id].operands) values.push_back(copies_[operand]);
  return values;
}

void Copier::add_inputs(const Ids& ids) {
  for (const int id : ids) bind(id, target_->add_input((*source_)[id].type));
}

Values Copier::provide(const Ids& roots) {
  for (const int id : ancestors(*source_, roots, [&](int id) { return bool(copies_[id]); })) {
    if (copies_[id]) continue;
    require(id >= source_->input_count(), "input ", id, " of a copied graph has no value");
    bind(id, copy(id));
  }
  Values values;
  for (const int root : roots) values.push_back(copies_[root]);
  return values;
}

Values inline_graph(const Graph& source, const Values& inputs, Graph& target) {
  Copier copier(source, target);
  for (int id = 0; id < source.input_count(); ++id) copier.bind(id, inputs.at(id));
  return copier.provide(source.outputs());
}

Graph extract(const Graph& source, const Ids& leaves, const Ids& roots) {
  Graph target;
  Copier copier(source, target);
  copier.add_inputs(leaves);
  for (const Value root : copier.provide(roots)) target.add_output(root);
  return target;
}

Graph rewrite(const Graph& source, const Rewriter& rewriter) {
  const std::vector<int> uses = count_uses(source);
  Graph target;
  Copier copier(source, target);
  copier.add_inputs(id_range(0, source.input_count()));
  for (int id = source.input_count(); id < source.size(); ++id) {
    if (uses[id] == 0) continue;
    target.set_layer(source[id].layer);
    copier.bind(id, rewriter(copier, id));
  }
  for (const int output : source.outputs()) target.add_output(copier[output]);
  return target;
}

}  // namespace mxrt::ir

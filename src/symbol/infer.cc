#include "symbol/infer.h"

#include <algorithm>
#include <deque>

#include "runtime/procedures/procedure.h"

namespace mxrt {
namespace {

using ops::PartialShape;

/// Applies a rule to operators until none learns more. An operator is asked again only when a fact
/// about one of its inputs or outputs has changed, so the work is linear whichever way facts flow.
template <class Fact, class NodeFacts>
class Fixpoint {
 public:
  using Rule = std::function<void(const SymbolNode&, NodeFacts&)>;

  Fixpoint(const SymbolIndex& index, Rule rule)
      : index_(&index),
        rule_(std::move(rule)),
        facts_(index.entry_count()),
        neighbours_(index.entry_count()),
        queued_(index.nodes().size()) {
    for (size_t position = 0; position < index.nodes().size(); ++position) {
      if (index.nodes()[position]->is_variable()) continue;
      for (const size_t entry : entries_of(position)) neighbours_[entry].push_back(position);
      enqueue(position);
    }
  }

  const Fact& operator[](size_t entry) const { return facts_[entry]; }

  void learn(size_t entry, const Fact& fact) {
    if (facts_[entry] == fact) return;
    facts_[entry] = fact;
    for (const size_t position : neighbours_[entry]) enqueue(position);
  }

  void settle() {
    for (; !queue_.empty(); queue_.pop_front()) apply(queue_.front());
  }

  std::vector<Fact> take() { return std::move(facts_); }

 private:
  /// The node's inputs, then its outputs.
  std::vector<size_t> entries_of(size_t position) const {
    const SymbolNode& node = *index_->nodes()[position];
    std::vector<size_t> entries;
    for (const SymbolEntry& input : node.inputs) entries.push_back(index_->entry(input));
    for (size_t i = 0; i < node.output_count(); ++i)
      entries.push_back(index_->first_entry(position) + i);
    return entries;
  }

  void enqueue(size_t position) {
    if (!queued_[position]) queue_.push_back(position);
    queued_[position] = true;
  }

  void apply(size_t position) {
    const SymbolNode& node = *index_->nodes()[position];
    const std::vector<size_t> entries = entries_of(position);
    const size_t input_count = node.inputs.size();
    NodeFacts known;
    for (size_t i = 0; i < entries.size(); ++i)
      (i < input_count ? known.inputs : known.outputs).push_back(facts_[entries[i]]);
    rule_(node, known);
    node.op->instance.blamed([&] {
      for (size_t i = input_count; i < entries.size(); ++i)
        combine(entries[i], known.outputs[i - input_count]);
      // Only news about its inputs can teach the node more.
      queued_[position] = false;
      for (size_t i = 0; i < input_count; ++i) combine(entries[i], known.inputs[i]);
    });
  }

  /// One entry may feed several inputs of a node, which may each have learnt something else.
  void combine(size_t entry, Fact fact) {
    merge(fact, facts_[entry]);
    learn(entry, fact);
  }
  static void merge(PartialShape& shape, const PartialShape& more) { ops::merge(shape, more); }
  static void merge(PartialType& dtype, const PartialType& more) {
    require(!dtype || !more || dtype == more, "one array is needed as both ", dtype, " and ", more);
    if (!dtype) dtype = more;
  }

  const SymbolIndex* index_;
  Rule rule_;
  std::vector<Fact> facts_;
  std::vector<std::vector<size_t>> neighbours_;
  std::vector<bool> queued_;
  std::deque<size_t> queue_;
};

template <class T>
std::optional<T> parse_attribute(const SymbolNode& node, const std::string& key) {
  std::optional<T> value;
  if (const std::string* text = node.find(key))
    blaming([&] { ops::assign(&value, *text); }, "attribute ", key, " of '", node.name, "'");
  return value;
}

PartialShape shape_attribute(const SymbolNode& node, const std::string& key, ir::Mode mode) {
  const PartialShape written = parse_attribute<Shape>(node, key);
  return blaming([&] { return from_written(written, mode); }, "'", node.name, "'");
}

PartialType declared_type(const SymbolNode& variable) {
  const int64_t flag = parse_attribute<int64_t>(variable, "__dtype__").value_or(-1);
  if (flag == -1) return std::nullopt;
  return blaming([&] { return dtype_from_flag(flag); }, "'", variable.name, "'");
}

template <class Fact>
std::vector<Fact> by_position(const SymbolIndex& index, const std::map<std::string, Fact>& given) {
  std::vector<std::string_view> names;
  for (const auto& entry : given) names.push_back(entry.first);
  require_variables(index, names);
  std::vector<Fact> facts;
  for (const auto& variable : index.variables()) {
    const auto found = given.find(variable.node->name);
    facts.push_back(found == given.end() ? Fact() : found->second);
  }
  return facts;
}

}  // namespace

PartialShape from_written(PartialShape shape, ir::Mode mode) {
  if (!shape || (shape->empty() && !mode.numpy_shape)) return std::nullopt;
  require(std::ssize(*shape) <= kMaxRank, "a shape has at most ", kMaxRank, " axes, not ",
          shape->size());
  for (const int64_t size : *shape)
    require(size >= ops::kUnknown, "shape ", *shape, " has a negative size");
  if (!mode.numpy_shape) std::replace(shape->begin(), shape->end(), int64_t{0}, ops::kUnknown);
  return shape;
}

PartialShape to_written(PartialShape shape, ir::Mode mode) {
  if (mode.numpy_shape) return shape;
  Shape sizes = shape.value_or(Shape());
  std::replace(sizes.begin(), sizes.end(), ops::kUnknown, int64_t{0});
  return sizes;
}

bool has_open_shape(const SymbolNode& node, ir::Mode mode) {
  if (node.is_variable() || !node.inputs.empty() || as_procedure(node.op->instance) != nullptr)
    return false;
  ops::PartialShapes stated{{}, std::vector<PartialShape>(node.output_count())};
  node.op->instance.complete_shapes(stated, mode);
  return !ops::is_complete(stated.outputs[0]);
}

SymbolOperator with_shape(const SymbolNode& node, const PartialShape& shape, ir::Mode mode) {
  require(!shape || ops::is_complete(shape), node.op->instance.name(),
          ": nothing decides the unknown sizes in its shape, ", to_written(shape, mode));
  SymbolAttributes attributes = node.attributes;
  if (shape) attributes["shape"] = to_text(*shape);
  return {node.op->instance.definition(), attributes, 0, node.name, {}};
}

std::vector<PartialShape> infer_shapes(const SymbolIndex& index,
                                       const std::vector<PartialShape>& given, ir::Mode mode) {
  Fixpoint<PartialShape, ops::PartialShapes> shapes(
      index, [mode](const SymbolNode& node, ops::PartialShapes& known) {
        node.op->instance.complete_shapes(known, mode);
      });
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& variable = index.variables()[i];
    PartialShape shape = given[i];
    if (!ops::is_complete(shape)) {
      const PartialShape declared = shape_attribute(*variable.node, "__shape__", mode);
      blaming([&] { ops::merge(shape, declared); }, "'", variable.node->name, "'");
    }
    shapes.learn(variable.entry, shape);
  }
  shapes.settle();
  return shapes.take();
}

std::vector<PartialShape> infer_shapes(const SymbolIndex& index, const ShapesByName& given,
                                       ir::Mode mode) {
  std::vector<PartialShape> shapes = by_position(index, given);
  for (PartialShape& shape : shapes) shape = from_written(shape, mode);
  return infer_shapes(index, shapes, mode);
}

std::vector<PartialType> infer_types(const SymbolIndex& index, const TypesByName& given,
                                     PartialType fallback) {
  return infer_types(index, by_position(index, given), fallback);
}

std::vector<PartialType> infer_types(const SymbolIndex& index,
                                     const std::vector<PartialType>& given, PartialType fallback) {
  Fixpoint<PartialType, ops::PartialTypes> types(
      index, [](const SymbolNode& node, ops::PartialTypes& known) {
        node.op->instance.complete_types(known);
      });
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& variable = index.variables()[i];
    types.learn(variable.entry, given[i] ? given[i] : declared_type(*variable.node));
  }
  types.settle();

  const auto assume = [&](size_t entry, PartialType dtype) {
    if (!types[entry]) types.learn(entry, dtype);
    types.settle();
  };
  // These inputs may have any dtype. When nothing says which, it is the data's, as in 1.9.1.
  for (const SymbolNodePointer& node : index.nodes()) {
    for (size_t i = 1; i < node->inputs.size(); ++i) {
      const std::string& name = node->op->signature.inputs[i].name;
      if (name == "label" || name == "sequence_length" || name == "like")
        assume(index.entry(node->inputs[i]), types[index.entry(node->inputs[0])]);
    }
  }
  for (const auto& variable : index.variables()) assume(variable.entry, fallback);
  return types.take();
}

StorageType declared_storage(const SymbolNode& variable) {
  const int64_t number = parse_attribute<int64_t>(variable, "__storage_type__").value_or(0);
  require(number >= -1 && number <= static_cast<int64_t>(StorageType::kCsr), "'", variable.name,
          "': there is no storage type ", number);
  return static_cast<StorageType>(std::max<int64_t>(number, 0));
}

std::vector<StorageType> infer_storage(const SymbolIndex& index,
                                       const std::vector<StorageType>& given) {
  sparse::StorageTypes all;
  auto next_given = given.begin();
  for (const SymbolNodePointer& node : index.nodes()) {
    if (node->is_variable()) {
      all.push_back(*next_given++);
      continue;
    }
    sparse::StorageTypes inputs;
    for (const SymbolEntry& input : node->inputs) inputs.push_back(all[index.entry(input)]);
    const ops::Instance& op = node->op->instance;
    const Procedural* procedure = as_procedure(op);
    sparse::StorageTypes outputs =
        procedure != nullptr
            ? procedure->storage_types(inputs)
            : sparse::StorageTypes(node->output_count(), sparse::result_storage(op, inputs));
    outputs.resize(node->output_count(), StorageType::kDense);
    all.insert(all.end(), outputs.begin(), outputs.end());
  }
  return all;
}

}  // namespace mxrt

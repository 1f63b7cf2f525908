#include "symbol/symbol.h"

#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "base/key.h"
#include "base/limits.h"
#include "base/suggest.h"
#include "runtime/procedures/procedure.h"
#include "symbol/index.h"

namespace mxrt {
namespace {

using Entries = std::vector<SymbolEntry>;

SymbolAttributes as_stored(const SymbolAttributes& attributes) {
  SymbolAttributes stored;
  for (const auto& [key, value] : attributes) stored[stored_key(key)] = value;
  return stored;
}

SymbolAttributes as_shown(SymbolAttributes attributes) {
  for (const std::string& key : hidden_keys()) {
    const auto found = attributes.find(stored_key(key));
    if (found != attributes.end()) attributes[key] = found->second;
  }
  return attributes;
}

Entries outputs_of(const SymbolNodePointer& node) {
  Entries entries;
  for (size_t i = 0; i < node->output_count(); ++i) entries.push_back({node, i});
  return entries;
}

Entries copy_with_inputs(const SymbolNode& node, Entries inputs) {
  return outputs_of(
      std::make_shared<SymbolNode>(node.name, node.attributes, node.op, std::move(inputs)));
}

Entries with_inputs(const SymbolNodePointer& node, Entries inputs) {
  return inputs == node->inputs ? outputs_of(node) : copy_with_inputs(*node, std::move(inputs));
}

/// `replace` gets each node with its new inputs, and returns what stands for its outputs.
Symbol rebuild(const SymbolIndex& index,
               const std::function<Entries(const SymbolNodePointer&, Entries)>& replace) {
  Entries replacements;
  const auto replaced = [&](const Entries& entries) {
    Entries result;
    for (const SymbolEntry& entry : entries) result.push_back(replacements[index.entry(entry)]);
    return result;
  };
  for (const SymbolNodePointer& node : index.nodes()) {
    for (SymbolEntry& entry : replace(node, replaced(node->inputs)))
      replacements.push_back(std::move(entry));
  }
  return Symbol(replaced(index.symbol().outputs()));
}

const SymbolEntry& only_output(const Symbol& symbol, std::string_view role) {
  require(symbol.outputs().size() == 1, "the symbol given for '", role, "' has ",
          symbol.outputs().size(), " outputs. Choose one by indexing it.");
  return symbol.outputs()[0];
}

/// The initializer that an operator gives a variable that has none, or null.
const char* own_initializer(std::string_view op, std::string_view input) {
  if (input == "moving_mean" || input == "moving_avg") return R"(["zero", {}])";
  if (input == "moving_var") return R"(["one", {}])";
  if (op == "LeakyReLU" && input == "gamma") return R"(["Constant", {"value": 0.25}])";
  if (op == "UpSampling" && input == "weight") return R"(["bilinear", {}])";
  return nullptr;
}

/// One entry for each input of the operator, empty where none is given.
Entries match_inputs(const ops::Signature& signature, const std::vector<Symbol>& positional,
                     const Symbol::Named& named) {
  std::vector<std::string_view> names;
  for (const auto& input : signature.inputs) names.push_back(input.name);
  if (positional.size() > names.size())
    fail("expected ", names.size(), " inputs (", listed(names), "), but got ", positional.size());
  Entries inputs(names.size());
  for (size_t i = 0; i < positional.size(); ++i) inputs[i] = only_output(positional[i], names[i]);
  for (const auto& [name, symbol] : named) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      fail("with these attributes there is no input '", name, "'. It takes ",
           names.empty() ? "none" : listed(names), ".", suggest(name, names));
    }
    SymbolEntry& input = inputs[found - names.begin()];
    require(!input.node, "input '", name, "' is given twice");
    input = only_output(symbol, name);
  }
  return inputs;
}

/// On an operator that takes none, 1.9.1 lets any attribute be an annotation, and files have such.
ops::Attributes own_attributes(const ops::Definition& definition, const SymbolAttributes& all) {
  if (definition.attributes.empty() && !definition.variadic && !definition.open) return {};
  return {all.begin(), all.end()};
}

/// The same for graphs that compute the same, whatever their names.
std::string key_of(const SymbolIndex& index) {
  std::string key;
  const auto append_entries = [&](const std::vector<SymbolEntry>& entries) {
    append_key(key, entries.size());
    for (const SymbolEntry& entry : entries) append_key(key, index.entry(entry));
  };
  append_key(key, index.nodes().size());
  for (const SymbolNodePointer& node : index.nodes()) {
    append_key(key, node->op ? node->op->instance.key() : std::string());
    append_entries(node->inputs);
  }
  append_entries(index.symbol().outputs());
  return key;
}

}  // namespace

SymbolOperator::SymbolOperator(const ops::Definition& definition,
                               const SymbolAttributes& attributes, size_t input_count,
                               const std::string& name, const std::vector<Symbol>& subgraphs)
    : instance(definition, own_attributes(definition, attributes),
               static_cast<int64_t>(input_count), ops::Scalars::kConstants, name),
      signature(*instance.signature()),
      subgraphs(subgraphs) {
  auto* procedure = dynamic_cast<HasSubgraphs*>(&instance.implementation());
  const size_t needed = procedure != nullptr ? procedure->subgraph_count() : 0;
  instance.blamed([&] {
    require(subgraphs.size() == needed, "it takes ", needed, " subgraphs, not ", subgraphs.size());
    for (const Symbol& body : subgraphs) {
      const SymbolIndex index(body);
      for (const SymbolNodePointer& node : index.nodes())
        depth = std::max(depth, 1 + (node->op ? node->op->depth : 0));
      if (instance.dispatch() == ir::Dispatch::kPlan) instance.extend_key(key_of(index));
    }
    require(depth <= kMaxSubgraphDepth, "control flow may be nested at most ", kMaxSubgraphDepth,
            " levels deep");
    if (needed > 0) procedure->set_subgraphs(subgraphs);
  });
}

uint64_t SymbolNode::next_serial() {
  static std::atomic<uint64_t> made = 0;
  return made++;
}

SymbolNode::~SymbolNode() {
  while (!inputs.empty()) {
    const SymbolNodePointer node = std::move(inputs.back().node);
    inputs.pop_back();
    if (node.use_count() != 1) continue;
    std::move(node->inputs.begin(), node->inputs.end(), std::back_inserter(inputs));
    node->inputs.clear();
  }
}

const std::string* SymbolNode::find(const std::string& key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? nullptr : &found->second;
}

const std::vector<std::string>& hidden_keys() {
  static const auto* const kKeys = new std::vector<std::string>{
      "ctx_group", "force_mirroring", "lr_mult", "mirror_stage", "wd_mult"};
  return *kKeys;
}

std::string stored_key(const std::string& key) {
  const bool hidden = std::binary_search(hidden_keys().begin(), hidden_keys().end(), key);
  return hidden ? join_text("__", key, "__") : key;
}

Symbol Symbol::variable(const std::string& name, const SymbolAttributes& attributes) {
  return Symbol(
      outputs_of(std::make_shared<SymbolNode>(name, as_stored(attributes), nullptr, Entries())));
}

Symbol Symbol::compose(const ops::Definition& definition, const std::string& name,
                       const SymbolAttributes& attributes, const std::vector<Symbol>& positional,
                       const Named& named, const std::vector<Symbol>& subgraphs) {
  SymbolAttributes stored = as_stored(attributes);
  const size_t given = positional.size() + named.size();
  if (!definition.input_count_attribute.empty())
    stored.emplace(definition.input_count_attribute, to_text(given));
  auto op = std::make_shared<const SymbolOperator>(definition, stored, given, name, subgraphs);
  Entries inputs =
      op->instance.blamed([&] { return match_inputs(op->signature, positional, named); });
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& input = op->signature.inputs[i].name;
    // As in 1.9.1 a new variable inherits the attributes, which is how lr_mult reaches a weight.
    if (!inputs[i].node)
      inputs[i] = variable(name.empty() ? input : join_text(name, "_", input), stored).outputs()[0];
    const char* initializer = own_initializer(definition.name, input);
    if (initializer != nullptr && inputs[i].node->is_variable())
      inputs[i].node->attributes.emplace("__init__", initializer);
  }
  return Symbol(outputs_of(
      std::make_shared<SymbolNode>(name, std::move(stored), std::move(op), std::move(inputs))));
}

Symbol Symbol::group(const std::vector<Symbol>& symbols) {
  Entries outputs;
  for (const Symbol& symbol : symbols)
    outputs.insert(outputs.end(), symbol.outputs_.begin(), symbol.outputs_.end());
  return Symbol(std::move(outputs));
}

const SymbolNode* Symbol::head() const {
  const auto is_elsewhere = [&](const SymbolEntry& e) { return e.node != outputs_[0].node; };
  const bool has_head =
      !outputs_.empty() && std::none_of(outputs_.begin(), outputs_.end(), is_elsewhere);
  return has_head ? outputs_[0].node.get() : nullptr;
}

Symbol Symbol::output(size_t index) const {
  if (index >= outputs_.size())
    fail_as(ErrorKind::kIndex, "there is no output ", index, " in a symbol of ", outputs_.size());
  return Symbol({outputs_[index]});
}

Symbol Symbol::internals() const {
  const SymbolIndex index(*this);
  Entries entries;
  for (const SymbolNodePointer& node : index.nodes()) {
    for (SymbolEntry& entry : outputs_of(node)) entries.push_back(std::move(entry));
  }
  return Symbol(std::move(entries));
}

Symbol Symbol::children() const {
  std::unordered_set<const SymbolNode*> seen;
  Entries entries;
  for (const auto& [node, output] : outputs_) {
    if (seen.insert(node.get()).second)
      entries.insert(entries.end(), node->inputs.begin(), node->inputs.end());
  }
  return Symbol(std::move(entries));
}

std::vector<std::string> Symbol::output_names() const {
  std::vector<std::string> names;
  for (const auto& [node, output] : outputs_) {
    names.push_back(node->is_variable()
                        ? node->name
                        : join_text(node->name, "_", node->op->signature.outputs[output].name));
  }
  return names;
}

std::vector<std::string> Symbol::input_names(Inputs which) const {
  const SymbolIndex index(*this);
  std::vector<std::string> names;
  for (const auto& variable : index.variables()) {
    if (which == Inputs::kAll || variable.auxiliary == (which == Inputs::kAuxiliary))
      names.push_back(variable.node->name);
  }
  return names;
}

SymbolAttributes Symbol::attributes() const {
  const SymbolNode* node = head();
  return node != nullptr ? as_shown(node->attributes) : SymbolAttributes();
}

std::optional<std::string> Symbol::attribute(const std::string& key) const {
  const SymbolNode* node = head();
  if (node == nullptr) return std::nullopt;
  if (key == "name") return node->name;
  if (key == "op_name") return node->op ? node->op->instance.definition().name : "null";
  if (key == "_value_index") {
    std::string indices;
    for (const SymbolEntry& entry : outputs())
      indices += join_text(indices.empty() ? "" : ", ", entry.output);
    return indices;
  }
  const SymbolAttributes all = attributes();
  return all.contains(key) ? std::optional(all.at(key)) : std::nullopt;
}

std::map<std::string, SymbolAttributes> Symbol::all_attributes() const {
  const SymbolIndex index(*this);
  std::map<std::string, SymbolAttributes> by_node;
  for (const SymbolNodePointer& node : index.nodes()) {
    for (const auto& [key, value] : as_shown(node->attributes)) by_node[node->name][key] = value;
  }
  return by_node;
}

void Symbol::annotate(const SymbolAttributes& attributes) const {
  const SymbolNode* node = head();
  require(node != nullptr, "a group of symbols has no attributes of its own");
  for (const auto& [key, value] : as_stored(attributes)) {
    require(node->is_variable() || (key.starts_with("__") && key.ends_with("__")), "'", node->name,
            "' is an operator, so only names like __", key, "__ can be set on it, not '", key, "'");
    node->attributes[key] = value;
  }
}

Symbol Symbol::copy() const {
  return rebuild(SymbolIndex(*this), [](const SymbolNodePointer& node, Entries inputs) {
    return copy_with_inputs(*node, std::move(inputs));
  });
}

Symbol Symbol::substitute(const Named& replacements) const {
  const SymbolIndex index(*this);
  std::vector<std::string_view> names;
  for (const auto& replacement : replacements) names.push_back(replacement.first);
  require_variables(index, names);
  return rebuild(index, [&](const SymbolNodePointer& node, Entries inputs) {
    const auto found = node->is_variable() ? replacements.find(node->name) : replacements.end();
    return found != replacements.end() ? Entries{only_output(found->second, node->name)}
                                       : with_inputs(node, std::move(inputs));
  });
}

std::pair<Symbol, std::vector<Symbol>> Symbol::cut(
    const std::function<bool(const SymbolNode&)>& is_inside) const {
  std::unordered_map<const SymbolNode*, Symbol> originals;
  const Symbol part =
      rebuild(SymbolIndex(*this), [&](const SymbolNodePointer& node, Entries inputs) {
        if (!node->is_variable() && is_inside(*node)) return with_inputs(node, std::move(inputs));
        Entries entries = outputs_of(node);
        for (SymbolEntry& entry : entries) {
          const Symbol original({entry});
          if (!node->is_variable()) entry = variable(original.output_names()[0], {}).outputs_[0];
          originals.emplace(entry.node.get(), original);
        }
        return entries;
      });
  const SymbolIndex index(part);
  std::vector<Symbol> sources;
  for (const auto& variable : index.variables()) sources.push_back(originals.at(variable.node));
  return {part, sources};
}

Symbol Symbol::renamed(const std::string& name) const {
  const SymbolNode* node = head();
  require(node != nullptr, "a group of symbols cannot be given a name");
  const Symbol whole =
      node->is_variable()
          ? variable(name, node->attributes)
          : Symbol(outputs_of(std::make_shared<SymbolNode>(
                name, node->attributes,
                std::make_shared<SymbolOperator>(node->op->instance.definition(), node->attributes,
                                                 node->inputs.size(), name, node->op->subgraphs),
                node->inputs)));
  Entries outputs;
  for (const SymbolEntry& entry : outputs_) outputs.push_back(whole.outputs_[entry.output]);
  return Symbol(std::move(outputs));
}

Symbol Symbol::without_amp_casts() const {
  return rebuild(SymbolIndex(*this), [](const SymbolNodePointer& node, Entries inputs) {
    if (node->is_variable()) return outputs_of(node);
    const std::string& name = node->op->instance.definition().name;
    return name == "amp_cast" || name == "amp_multicast" ? inputs
                                                         : with_inputs(node, std::move(inputs));
  });
}

std::string Symbol::describe() const {
  const SymbolIndex index(*this);
  std::string text;
  for (const SymbolNodePointer& node : index.nodes()) {
    if (node->is_variable()) {
      text += join_text("Variable '", node->name, "'\n");
      continue;
    }
    std::vector<std::string> parts = Symbol(node->inputs).output_names();
    for (const auto& [key, value] : node->attributes) parts.push_back(join_text(key, "=", value));
    text += join_text(node->op->instance.name(), ": ", listed(parts), "\n");
  }
  return join_text(text, "Outputs: ", listed(output_names()), "\n");
}

}  // namespace mxrt

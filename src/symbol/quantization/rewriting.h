#pragma once

// What the rewrites of a symbol for INT8 share.

#include "symbol/index.h"

namespace mxrt {

using SymbolEntries = std::vector<SymbolEntry>;

/// Empty for a variable.
inline std::string_view operator_of(const SymbolNode& node) {
  return node.op ? std::string_view(node.op->instance.definition().name) : "";
}

inline bool is_set(const SymbolNode& node, const std::string& attribute) {
  bool flag = false;
  if (const std::string* text = node.find(attribute)) ops::assign(&flag, *text);
  return flag;
}

inline std::string name_of(const SymbolEntry& entry) { return Symbol({entry}).output_names()[0]; }

inline SymbolEntries apply_operator(std::string_view op, const std::string& name,
                                    const SymbolAttributes& attributes, const SymbolEntries& inputs,
                                    const std::vector<Symbol>& subgraphs = {}) {
  std::vector<Symbol> operands;
  for (const SymbolEntry& input : inputs) operands.emplace_back(SymbolEntries{input});
  return Symbol::compose(ops::find_operator(op), name, attributes, operands, {}, subgraphs)
      .outputs();
}

/// Knows who reads each node of a symbol, and what stands for it in the new one.
class Rewrite {
 public:
  explicit Rewrite(const Symbol& symbol) : index_(symbol) {
    for (const SymbolNodePointer& node : index_.nodes()) {
      for (const SymbolEntry& input : node->inputs)
        readers_[input.node.get()].push_back(node.get());
    }
    for (const SymbolEntry& output : symbol.outputs())
      readers_[output.node.get()].push_back(nullptr);
  }

  const SymbolIndex& index() const { return index_; }
  /// One for each use, and null for that as an output.
  const std::vector<const SymbolNode*>& readers(const SymbolNode& node) const {
    return readers_.at(&node);
  }

  SymbolEntry operator[](const SymbolEntry& old) const {
    return replacements_.at(old.node.get())[old.output];
  }
  SymbolEntries operator[](const SymbolEntries& old) const {
    SymbolEntries entries;
    for (const SymbolEntry& entry : old) entries.push_back((*this)[entry]);
    return entries;
  }
  void replace(const SymbolNode& node, SymbolEntries outputs) {
    replacements_[&node] = std::move(outputs);
  }
  /// The same operator, on these inputs.
  void keep(const SymbolNode& node, SymbolEntries inputs) {
    const auto copy =
        std::make_shared<SymbolNode>(node.name, node.attributes, node.op, std::move(inputs));
    for (size_t i = 0; i < node.output_count(); ++i) replacements_[&node].push_back({copy, i});
  }
  void keep(const SymbolNode& node) { keep(node, (*this)[node.inputs]); }
  /// The same operator and inputs, with other attributes.
  SymbolEntries changed(const SymbolNode& node, const SymbolAttributes& attributes) const {
    return apply_operator(operator_of(node), node.name, attributes, (*this)[node.inputs],
                          node.op->subgraphs);
  }
  Symbol result() const { return Symbol((*this)[index_.symbol().outputs()]); }

 private:
  SymbolIndex index_;
  std::unordered_map<const SymbolNode*, std::vector<const SymbolNode*>> readers_;
  std::unordered_map<const SymbolNode*, SymbolEntries> replacements_;
};

}  // namespace mxrt

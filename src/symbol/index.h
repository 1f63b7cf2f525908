#pragma once

#include <unordered_map>

#include "symbol/symbol.h"

namespace mxrt {

/// A symbol's nodes, each after its inputs, with their outputs numbered in that order.
class SymbolIndex {
 public:
  struct Variable {
    const SymbolNode* node;
    size_t entry;
    /// Some operator keeps it up to date.
    bool auxiliary;
  };

  explicit SymbolIndex(Symbol symbol);

  const Symbol& symbol() const { return tables_->symbol; }
  const std::vector<SymbolNodePointer>& nodes() const { return tables_->nodes; }
  /// In the order of Symbol::input_names.
  const std::vector<Variable>& variables() const { return tables_->variables; }

  size_t position(const SymbolNode& node) const { return tables_->positions.at(&node); }
  /// The number of the first output of the node at `position`.
  size_t first_entry(size_t position) const { return tables_->first_entries[position]; }
  size_t entry(const SymbolEntry& entry) const {
    return first_entry(position(*entry.node)) + entry.output;
  }
  size_t entry_count() const { return tables_->first_entries.back(); }

 private:
  struct Tables {
    explicit Tables(Symbol whole);
    void append(const SymbolNodePointer& node);

    Symbol symbol;
    std::vector<SymbolNodePointer> nodes;
    std::vector<Variable> variables;
    std::unordered_map<const SymbolNode*, size_t> positions;
    std::vector<size_t> first_entries{0};
  };

  /// Shared with the symbol's other indices. Binding it to a new shape asks for a dozen.
  std::shared_ptr<const Tables> tables_;
};

/// Throws past the limits on nodes, and on their outputs.
void check_graph_size(size_t nodes, size_t entries);

/// Throws, and suggests a similar name, unless the symbol has a variable of each of these names.
void require_variables(const SymbolIndex& index, const std::vector<std::string_view>& names);

}  // namespace mxrt

#include "symbol/index.h"

#include <unordered_set>

#include "base/limits.h"
#include "base/suggest.h"

namespace mxrt {

SymbolIndex::SymbolIndex(Symbol symbol) : symbol_(std::move(symbol)) {
  struct Frame {
    const SymbolNodePointer* node;
    size_t next_input;
  };
  std::vector<Frame> path;
  const auto enter = [&](const SymbolEntry& entry) {
    if (!positions_.contains(entry.node.get())) path.push_back({&entry.node, 0});
  };
  for (const SymbolEntry& head : symbol_.outputs()) {
    enter(head);
    while (!path.empty()) {
      Frame& frame = path.back();
      const std::vector<SymbolEntry>& inputs = (*frame.node)->inputs;
      if (frame.next_input < inputs.size()) {
        enter(inputs[frame.next_input++]);
      } else {
        append(*frame.node);
        path.pop_back();
      }
    }
  }

  std::unordered_set<const SymbolNode*> states;
  for (const SymbolNodePointer& node : nodes_) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->op->signature.inputs[i].port.auxiliary) states.insert(node->inputs[i].node.get());
    }
  }
  for (Variable& variable : variables_) variable.auxiliary = states.contains(variable.node);
}

void SymbolIndex::append(const SymbolNodePointer& node) {
  check_graph_size(nodes_.size() + 1, entry_count() + node->output_count());
  if (node->is_variable()) variables_.push_back({node.get(), entry_count(), false});
  positions_.emplace(node.get(), nodes_.size());
  nodes_.push_back(node);
  first_entries_.push_back(entry_count() + node->output_count());
}

void check_graph_size(size_t nodes, size_t entries) {
  require(nodes <= kMaxNodes, "a symbol may have at most ", kMaxNodes,
          " nodes. A loop needs few if it is written with foreach or while_loop");
  require(entries <= kMaxEntries, "a symbol's nodes may have at most ", kMaxEntries,
          " outputs in all");
}

void require_variables(const SymbolIndex& index, const std::vector<std::string_view>& names) {
  std::vector<std::string_view> known;
  for (const auto& variable : index.variables()) known.push_back(variable.node->name);
  const std::unordered_set<std::string_view> lookup(known.begin(), known.end());
  for (const std::string_view name : names) {
    if (!lookup.contains(name))
      fail("the symbol has no input called '", name, "'.", suggest(name, known));
  }
}

}  // namespace mxrt

#include "symbol/index.h"

#include <unordered_set>

#include "base/key.h"
#include "base/limits.h"
#include "base/shared_objects.h"
#include "base/suggest.h"

namespace mxrt {

SymbolIndex::SymbolIndex(Symbol symbol) {
  static auto& known = *new SharedObjects<const Tables>;
  size_t hash = 0;
  for (const SymbolEntry& head : symbol.outputs()) mix_hash(hash, head.node->serial);
  tables_ = known.find_or_make(
      hash, [&](const Tables& old) { return old.symbol.outputs() == symbol.outputs(); },
      [&] { return std::make_shared<Tables>(std::move(symbol)); });
}

SymbolIndex::Tables::Tables(Symbol whole) : symbol(std::move(whole)) {
  struct Frame {
    const SymbolNodePointer* node;
    size_t next_input;
  };
  std::vector<Frame> path;
  const auto enter = [&](const SymbolEntry& entry) {
    if (!positions.contains(entry.node.get())) path.push_back({&entry.node, 0});
  };
  for (const SymbolEntry& head : symbol.outputs()) {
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
  for (const SymbolNodePointer& node : nodes) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->op->signature.inputs[i].port.auxiliary) states.insert(node->inputs[i].node.get());
    }
  }
  for (Variable& variable : variables) variable.auxiliary = states.contains(variable.node);
}

void SymbolIndex::Tables::append(const SymbolNodePointer& node) {
  check_graph_size(nodes.size() + 1, first_entries.back() + node->output_count());
  if (node->is_variable()) variables.push_back({node.get(), first_entries.back(), false});
  positions.emplace(node.get(), nodes.size());
  nodes.push_back(node);
  first_entries.push_back(first_entries.back() + node->output_count());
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

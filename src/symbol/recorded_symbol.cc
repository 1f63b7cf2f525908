#include "symbol/recorded_symbol.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/autograd/tape.h"

namespace mxrt {
namespace {

/// What a recorded call computes from these inputs. `number` is for a new name.
Symbol apply(const TapeNode& node, const std::vector<Symbol>& inputs, int64_t number) {
  if (const auto* op = std::any_cast<ops::Instance::Origin>(&node.call->origin)) {
    SymbolAttributes spelled;
    for (const ops::Setting& setting : op->settings)
      spelled[setting.name] = setting.spell(node.scalars);
    return Symbol::compose(*op->definition, join_text("node_", number), spelled, inputs);
  }
  const auto& graph = std::any_cast<const Symbol&>(node.call->origin);
  Symbol::Named replacements;
  for (const std::string& name : graph.input_names(Symbol::Inputs::kAll))
    replacements.emplace(name, inputs[replacements.size()]);
  return graph.substitute(replacements);
}

/// The nodes that `last` depends on, each after its sources.
std::vector<const TapeNode*> history(const TapeNode* last) {
  std::vector<const TapeNode*> nodes{last};
  std::unordered_set<const TapeNode*> seen{last};
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const TapeEntry& source : nodes[i]->sources) {
      if (seen.insert(source.node.get()).second) nodes.push_back(source.node.get());
    }
  }
  std::ranges::stable_sort(nodes, {}, &TapeNode::sequence);
  return nodes;
}

}  // namespace

Symbol recorded_symbol(const NDArray& array) {
  require(is_on_tape(array), "get_symbol: the array is not in a recorded graph");
  int64_t variables = 0;
  // As in 1.9.1, an array that takes no gradient is called null.
  const auto variable = [&](std::string_view kind) {
    return Symbol::variable(join_text(kind, variables++), {});
  };
  std::unordered_map<const TapeNode*, Symbol> symbols;
  const auto symbol_of = [&](const TapeEntry& entry) {
    return symbols.at(entry.node.get()).output(entry.output);
  };
  for (const TapeNode* node : history(array.entry().node.get())) {
    if (!node->is_call()) {
      symbols.emplace(node, variable("var"));
      continue;
    }
    require(node->call && node->call->origin.has_value(),
            "get_symbol: ", node->call ? node->call->forward.names.graph : node->ruled->name,
            " has no symbol");
    const Derivative& call = *node->call->derivative;
    std::vector<Symbol> inputs;
    for (int i = 0; i < call.input_count; ++i) {
      const auto wanted = std::ranges::find(call.wanted, i);
      inputs.push_back(wanted == call.wanted.end()
                           ? variable("null")
                           : symbol_of(node->sources[wanted - call.wanted.begin()]));
    }
    symbols.emplace(node, apply(*node, inputs, std::ssize(symbols)));
  }
  return symbol_of(array.entry());
}

}  // namespace mxrt

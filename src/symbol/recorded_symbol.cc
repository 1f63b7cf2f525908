#include "symbol/recorded_symbol.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/autograd/tape.h"
#include "symbol/cached_op.h"

namespace mxrt {
namespace {

SymbolRecipe operator_recipe(const ops::Instance& op) {
  return
      [&definition = op.definition(), attributes = op.settings()](
          const std::vector<Symbol>& inputs, const std::vector<double>& scalars, int64_t number) {
        SymbolAttributes spelled;
        for (const ops::Setting& setting : attributes)
          spelled[setting.name] = setting.spell(scalars);
        return Symbol::compose(definition, join_text("node_", number), spelled, inputs);
      };
}

SymbolRecipe graph_recipe(const Symbol& graph) {
  return [graph](const std::vector<Symbol>& inputs, const std::vector<double>& /*scalars*/,
                 int64_t /*number*/) {
    Symbol::Named replacements;
    for (const std::string& name : graph.input_names(Symbol::Inputs::kAll))
      replacements.emplace(name, inputs[replacements.size()]);
    return graph.substitute(replacements);
  };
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

SymbolRecipe recipe_of(const ir::Function& function) {
  if (const auto* op = dynamic_cast<const ops::Instance*>(&function)) return operator_recipe(*op);
  const auto* graph = dynamic_cast<const CachedOp*>(&function);
  return graph != nullptr ? graph_recipe(graph->index().symbol()) : nullptr;
}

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
    require(node->call && node->call->derivative->recipe,
            "get_symbol: ", node->call ? node->call->forward.name : node->ruled->name,
            " has no symbol");
    const Derivative& call = *node->call->derivative;
    std::vector<Symbol> inputs;
    for (int i = 0; i < call.input_count; ++i) {
      const auto wanted = std::ranges::find(call.wanted, i);
      inputs.push_back(wanted == call.wanted.end()
                           ? variable("null")
                           : symbol_of(node->sources[wanted - call.wanted.begin()]));
    }
    symbols.emplace(node, call.recipe(inputs, node->scalars, std::ssize(symbols)));
  }
  return symbol_of(array.entry());
}

}  // namespace mxrt

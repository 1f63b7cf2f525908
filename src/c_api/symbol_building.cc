// Making symbols, and making others from them.

#include "c_api/handles.h"
#include "io/symbol_json.h"
#include "nnvm/c_api.h"
#include "runtime/procedures/procedure.h"
#include "symbol/quantization/quantize.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

std::vector<Symbol> symbols_of(SymbolHandle* handles, int64_t count, std::string_view name) {
  std::vector<Symbol> symbols;
  for (void* handle : present_items(handles, count, name)) symbols.push_back(symbol_of(handle));
  return symbols;
}

Symbol::Named by_name(const std::vector<std::string>& names, const std::vector<Symbol>& symbols) {
  require(symbols.size() <= names.size(), "the symbol has ", names.size(), " arguments, but got ",
          symbols.size());
  Symbol::Named named;
  for (size_t i = 0; i < symbols.size(); ++i)
    require(named.emplace(names[i], symbols[i]).second, "'", names[i], "' is given twice");
  return named;
}

Symbol apply(const SymbolBox::Atom& atom, const std::string& name,
             const std::vector<std::string>& keys, std::vector<Symbol> inputs) {
  const ops::Definition& definition = *atom.definition;
  // 1.9.1 takes the inputs of a variadic operator in order, whatever they are called.
  if (!keys.empty() && (!definition.variadic || definition.open))
    return Symbol::compose(definition, name, atom.attributes, {}, by_name(keys, inputs));
  // The bodies of a control-flow operator come first among its inputs.
  const auto op = definition.factory();
  const auto* procedure = dynamic_cast<const HasSubgraphs*>(op.get());
  const auto bodies_end =
      inputs.begin() +
      std::min(procedure != nullptr ? procedure->subgraph_count() : 0, inputs.size());
  SymbolAttributes attributes = atom.attributes;
  if (bodies_end != inputs.begin()) attributes.emplace("num_args", std::to_string(inputs.size()));
  return Symbol::compose(definition, name, attributes, {bodies_end, inputs.end()}, {},
                         {inputs.begin(), bodies_end});
}

template <class Count>
void lend_symbols(const std::vector<Symbol>& symbols, std::vector<SymbolHandle>& list,
                  SymbolHandle** first, Count* count) {
  list.clear();
  for (const Symbol& symbol : symbols) list.push_back(new_handle(symbol));
  *count = narrowed<Count>(list.size());
  *first = list.data();
}

std::vector<Symbol> variables_of(const Symbol& symbol, int which) {
  require(which >= 0 && which <= 2, "which is from 0 to 2, not ", which);
  const SymbolIndex index(symbol);
  std::vector<Symbol> found;
  for (const auto& variable : index.variables()) {
    if (which == 0 || variable.auxiliary == (which == 2))
      found.push_back(Symbol({{index.nodes()[index.position(*variable.node)], 0}}));
  }
  return found;
}

}  // namespace

int MXSymbolCreateVariable(const char* name, SymbolHandle* result) {
  return guard(NEEDS(name, result), [&] { *result = new_handle(Symbol::variable(name, {})); });
}

int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator op, uint32_t count, const char** keys,
                               const char** values, SymbolHandle* result) {
  return guard(NEEDS(op, result), [&] {
    *result =
        new SymbolBox{SymbolBox::Atom{&behind<ops::Definition>(op), settings(count, keys, values)}};
  });
}

int MXSymbolCompose(SymbolHandle symbol, const char* name, uint32_t count, const char** keys,
                    SymbolHandle* inputs) {
  return guard(NEEDS(symbol), [&] {
    const std::vector<Symbol> given = symbols_of(inputs, count, "inputs");
    const std::vector<std::string> names = texts(keys, keys != nullptr ? count : 0, "keys");
    auto& contents = behind<SymbolBox>(symbol).contents;
    if (const auto* atom = std::get_if<SymbolBox::Atom>(&contents)) {
      contents = apply(*atom, name != nullptr ? name : "", names, given);
      return;
    }
    const Symbol& old = std::get<Symbol>(contents);
    const Symbol changed = old.substitute(
        by_name(keys != nullptr ? names : old.input_names(Symbol::Inputs::kAll), given));
    contents = name != nullptr && *name != 0 ? changed.renamed(name) : changed;
  });
}

int MXSymbolCreateGroup(uint32_t count, SymbolHandle* members, SymbolHandle* result) {
  return guard(NEEDS(result),
               [&] { *result = new_handle(Symbol::group(symbols_of(members, count, "members"))); });
}

int MXSymbolCreateFromFile(const char* path, SymbolHandle* result) {
  return guard(NEEDS(path, result), [&] { *result = new_handle(io::load_symbol(path).symbol); });
}

int MXSymbolCreateFromJSON(const char* json, SymbolHandle* result) {
  return guard(NEEDS(json, result),
               [&] { *result = new_handle(io::symbol_from_json(json).symbol); });
}

int MXSymbolCopy(SymbolHandle symbol, SymbolHandle* result) {
  return guard(NEEDS(symbol, result), [&] {
    SymbolBox copy = behind<SymbolBox>(symbol);
    if (auto* whole = std::get_if<Symbol>(&copy.contents)) *whole = whole->copy();
    *result = new SymbolBox(std::move(copy));
  });
}

int MXShallowCopySymbol(SymbolHandle symbol, SymbolHandle* result) {
  return guard(NEEDS(symbol, result), [&] { *result = new SymbolBox(behind<SymbolBox>(symbol)); });
}

int MXSymbolFree(SymbolHandle symbol) { return release<SymbolBox>(symbol); }

int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle* result) {
  return guard(NEEDS(symbol, result),
               [&] { *result = new_handle(symbol_of(symbol).output(index)); });
}

int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle* result) {
  return guard(NEEDS(symbol, result), [&] { *result = new_handle(symbol_of(symbol).internals()); });
}

int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle* result) {
  return guard(NEEDS(symbol, result), [&] { *result = new_handle(symbol_of(symbol).children()); });
}

int MXSymbolGetInputSymbols(SymbolHandle symbol, SymbolHandle** variables, int* count) {
  return guard(NEEDS(symbol, variables, count), [&] {
    thread_local std::vector<SymbolHandle> list;
    lend_symbols(variables_of(symbol_of(symbol), 0), list, variables, count);
  });
}

int NNSymbolListInputVariables(SymbolHandle symbol, int which, nn_uint* count,
                               SymbolHandle** variables) {
  return guard(NEEDS(symbol, count, variables), [&] {
    thread_local std::vector<SymbolHandle> list;
    lend_symbols(variables_of(symbol_of(symbol), which), list, variables, count);
  });
}

int MXSymbolCutSubgraph(SymbolHandle symbol, SymbolHandle** removed, int* count) {
  return guard(NEEDS(symbol, removed, count), [&] {
    thread_local std::vector<SymbolHandle> list;
    const Symbol whole = symbol_of(symbol);
    const std::string key = "__subgraph_name__";
    const std::string* scope = whole.output(0).head()->find(key);
    if (scope == nullptr) return lend_symbols({}, list, removed, count);
    const auto is_inside = [&](const SymbolNode& node) {
      return node.find(key) != nullptr && *node.find(key) == *scope;
    };
    auto [part, sources] = whole.cut(is_inside);
    erase_if(sources, [&](const Symbol& source) { return is_inside(*source.head()); });
    lend_symbols(sources, list, removed, count);
    behind<SymbolBox>(symbol).contents = part;
  });
}

int MXGenAtomicSymbolFromSymbol(SymbolHandle symbol, SymbolHandle* result) {
  return guard(NEEDS(symbol, result), [&] {
    const Symbol whole = symbol_of(symbol);
    const SymbolNode* head = whole.head();
    require(head != nullptr && !head->is_variable(), "the symbol must end in one operator");
    *result = new SymbolBox{SymbolBox::Atom{&head->op->instance.definition(), head->attributes}};
  });
}

int MXSymbolRemoveAmpCast(SymbolHandle symbol, SymbolHandle* result) {
  return guard(NEEDS(symbol, result),
               [&] { *result = new_handle(symbol_of(symbol).without_amp_casts()); });
}

int MXGenBackendSubgraph(SymbolHandle symbol, const char* backend, SymbolHandle* result) {
  return guard(NEEDS(symbol, backend, result),
               [&] { *result = new_handle(for_backend(symbol_of(symbol), backend)); });
}

int MXOptimizeForBackend(SymbolHandle symbol, const char* backend, int, SymbolHandle* result,
                         mx_uint, NDArrayHandle*, mx_uint, NDArrayHandle*, mx_uint, const char**,
                         const char**, uint32_t, const char**, const int64_t*, const uint32_t*,
                         uint32_t, const char**, const int*, uint32_t, const char**, const int*,
                         bool, int* new_argument_count, NDArrayHandle**, char***,
                         int* new_state_count, NDArrayHandle**, char***) {
  return guard(NEEDS(symbol, backend, result, new_argument_count, new_state_count), [&] {
    *result = new_handle(for_backend(symbol_of(symbol), backend));
    *new_argument_count = *new_state_count = 0;
  });
}

// A symbol's names, attributes and text.

#include "c_api/handles.h"
#include "io/symbol_json.h"
#include "nnvm/c_api.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

void lend_if_found(LentTexts& lent, const std::string* text, const char** result, int* found) {
  *found = text != nullptr ? 1 : 0;
  *result = text != nullptr ? lent.keep_one(*text) : nullptr;
}

void annotate(SymbolHandle symbol, const Settings& attributes) {
  auto* atom = std::get_if<SymbolBox::Atom>(&behind<SymbolBox>(symbol).contents);
  if (atom == nullptr) return symbol_of(symbol).annotate(attributes);
  for (const auto& [key, value] : attributes) atom->attributes[key] = value;
}

}  // namespace

int MXSymbolSaveToFile(SymbolHandle symbol, const char* path) {
  return guard(NEEDS(symbol, path), [&] { io::save_symbol(path, symbol_of(symbol)); });
}

int MXSymbolSaveToJSON(SymbolHandle symbol, const char** json) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, json),
               [&] { *json = lent.keep_one(io::symbol_to_json(symbol_of(symbol))); });
}

int MXSymbolPrint(SymbolHandle symbol, const char** text) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, text), [&] { *text = lent.keep_one(symbol_of(symbol).describe()); });
}

int MXSymbolGetName(SymbolHandle symbol, const char** name, int* found) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, name, found), [&] {
    const Symbol whole = symbol_of(symbol);
    lend_if_found(lent, whole.head() != nullptr ? &whole.head()->name : nullptr, name, found);
  });
}

int MXSymbolGetAttr(SymbolHandle symbol, const char* key, const char** value, int* found) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, key, value, found), [&] {
    const std::optional<std::string> text = symbol_of(symbol).attribute(key);
    lend_if_found(lent, text ? &*text : nullptr, value, found);
  });
}

int MXSymbolSetAttr(SymbolHandle symbol, const char* key, const char* value) {
  return guard(NEEDS(symbol, key, value), [&] { annotate(symbol, {{key, value}}); });
}

int NNSymbolSetAttrs(SymbolHandle symbol, nn_uint count, const char** keys, const char** values) {
  return guard(NEEDS(symbol), [&] { annotate(symbol, settings(count, keys, values)); });
}

int MXSymbolListAttr(SymbolHandle symbol, uint32_t* pair_count, const char*** pairs) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, pair_count, pairs), [&] {
    std::vector<std::string> flat;
    for (const auto& [node, attributes] : symbol_of(symbol).all_attributes()) {
      for (const auto& [key, value] : attributes)
        flat.insert(flat.end(), {join_text(node, "$", key), value});
    }
    lent.lend(std::move(flat), pair_count, pairs);
    *pair_count /= 2;
  });
}

int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t* pair_count, const char*** pairs) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, pair_count, pairs), [&] {
    std::vector<std::string> flat;
    for (const auto& [key, value] : symbol_of(symbol).attributes())
      flat.insert(flat.end(), {key, value});
    lent.lend(std::move(flat), pair_count, pairs);
    *pair_count /= 2;
  });
}

int NNSymbolListInputNames(SymbolHandle symbol, int which, nn_uint* count, const char*** names) {
  thread_local std::array<LentTexts, 3> lent;
  return guard(NEEDS(symbol, count, names), [&] {
    require(which >= 0 && which <= 2, "which is from 0 to 2, not ", which);
    lent[which].lend(symbol_of(symbol).input_names(static_cast<Symbol::Inputs>(which)), count,
                     names);
  });
}

int MXSymbolListArguments(SymbolHandle symbol, uint32_t* count, const char*** names) {
  return NNSymbolListInputNames(symbol, 1, count, names);
}

int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t* count, const char*** names) {
  return NNSymbolListInputNames(symbol, 2, count, names);
}

int MXSymbolListOutputs(SymbolHandle symbol, uint32_t* count, const char*** names) {
  thread_local LentTexts lent;
  return guard(NEEDS(symbol, count, names),
               [&] { lent.lend(symbol_of(symbol).output_names(), count, names); });
}

int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t* count) {
  return guard(NEEDS(symbol, count),
               [&] { *count = narrowed<uint32_t>(symbol_of(symbol).outputs().size()); });
}

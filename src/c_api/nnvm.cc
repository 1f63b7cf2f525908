// The functions of nnvm/c_api.h that only have another name in mxnet/c_api.h.

#include "nnvm/c_api.h"

#include "mxnet/c_api.h"

int NNListAllOpNames(nn_uint* count, const char*** names) { return MXListAllOpNames(count, names); }

int NNListUniqueOps(nn_uint* count, OpHandle** ops) {
  return MXSymbolListAtomicSymbolCreators(count, ops);
}

int NNGetOpInfo(OpHandle op, const char** name, const char** doc, nn_uint* count,
                const char*** names, const char*** types, const char*** docs,
                const char** result_type) {
  const char* count_key = nullptr;
  return MXSymbolGetAtomicSymbolInfo(op, name, doc, count, names, types, docs, &count_key,
                                     result_type);
}

int NNSymbolCreateAtomicSymbol(OpHandle op, nn_uint count, const char** keys, const char** values,
                               SymbolHandle* result) {
  return MXSymbolCreateAtomicSymbol(op, count, keys, values, result);
}

int NNSymbolCreateVariable(const char* name, SymbolHandle* result) {
  return MXSymbolCreateVariable(name, result);
}

int NNSymbolCreateGroup(nn_uint count, SymbolHandle* members, SymbolHandle* result) {
  return MXSymbolCreateGroup(count, members, result);
}

int NNSymbolCompose(SymbolHandle symbol, const char* name, nn_uint count, const char** keys,
                    SymbolHandle* inputs) {
  return MXSymbolCompose(symbol, name, count, keys, inputs);
}

int NNSymbolCopy(SymbolHandle symbol, SymbolHandle* result) { return MXSymbolCopy(symbol, result); }

int NNSymbolFree(SymbolHandle symbol) { return MXSymbolFree(symbol); }

int NNSymbolPrint(SymbolHandle symbol, const char** text) { return MXSymbolPrint(symbol, text); }

int NNSymbolGetAttr(SymbolHandle symbol, const char* key, const char** value, int* found) {
  return MXSymbolGetAttr(symbol, key, value, found);
}

int NNSymbolGetNumOutputs(SymbolHandle symbol, nn_uint* count) {
  return MXSymbolGetNumOutputs(symbol, count);
}

int NNSymbolGetOutput(SymbolHandle symbol, nn_uint index, SymbolHandle* result) {
  return MXSymbolGetOutput(symbol, index, result);
}

int NNSymbolGetInternals(SymbolHandle symbol, SymbolHandle* result) {
  return MXSymbolGetInternals(symbol, result);
}

int NNSymbolGetChildren(SymbolHandle symbol, SymbolHandle* result) {
  return MXSymbolGetChildren(symbol, result);
}

int NNSymbolListAttrs(SymbolHandle symbol, int shallow, nn_uint* pair_count, const char*** pairs) {
  return (shallow != 0 ? MXSymbolListAttrShallow : MXSymbolListAttr)(symbol, pair_count, pairs);
}

int NNSymbolListOutputNames(SymbolHandle symbol, nn_uint* count, const char*** names) {
  return MXSymbolListOutputs(symbol, count, names);
}

/* The names under which MXNet 1.9.1 also offers operators and symbols. The handles and the rules
 * are those of mxnet/c_api.h. */

#ifndef NNVM_C_API_H_
#define NNVM_C_API_H_

#ifdef __cplusplus
extern "C" {
#endif

typedef unsigned int nn_uint;
/** The same as an AtomicSymbolCreator. */
typedef void* OpHandle;
typedef void* SymbolHandle;
typedef void* GraphHandle;

const char* NNGetLastError(void);
void NNAPISetLastError(const char* message);

/** Aliases are among the names, but not among the handles. */
int NNListAllOpNames(nn_uint* count, const char*** names);
int NNListUniqueOps(nn_uint* count, OpHandle** ops);
int NNGetOpHandle(const char* name, OpHandle* op);
/** See MXSymbolGetAtomicSymbolInfo. */
int NNGetOpInfo(OpHandle op, const char** name, const char** doc, nn_uint* count,
                const char*** names, const char*** types, const char*** docs,
                const char** result_type);

/* Each of these does what the MXSymbol function of that name does. */
int NNSymbolCreateAtomicSymbol(OpHandle op, nn_uint count, const char** keys, const char** values,
                               SymbolHandle* result);
int NNSymbolCreateVariable(const char* name, SymbolHandle* result);
int NNSymbolCreateGroup(nn_uint count, SymbolHandle* members, SymbolHandle* result);
int NNSymbolCompose(SymbolHandle symbol, const char* name, nn_uint count, const char** keys,
                    SymbolHandle* inputs);
int NNSymbolCopy(SymbolHandle symbol, SymbolHandle* result);
int NNSymbolFree(SymbolHandle symbol);
int NNSymbolPrint(SymbolHandle symbol, const char** text);
int NNSymbolGetAttr(SymbolHandle symbol, const char* key, const char** value, int* found);
int NNSymbolGetNumOutputs(SymbolHandle symbol, nn_uint* count);
int NNSymbolGetOutput(SymbolHandle symbol, nn_uint index, SymbolHandle* result);
int NNSymbolGetInternals(SymbolHandle symbol, SymbolHandle* result);
int NNSymbolGetChildren(SymbolHandle symbol, SymbolHandle* result);

int NNSymbolSetAttrs(SymbolHandle symbol, nn_uint count, const char** keys, const char** values);
/** MXSymbolListAttr, or with `shallow` MXSymbolListAttrShallow. */
int NNSymbolListAttrs(SymbolHandle symbol, int shallow, nn_uint* pair_count, const char*** pairs);
int NNSymbolListOutputNames(SymbolHandle symbol, nn_uint* count, const char*** names);
/** `which` is 0 for all variables, 1 for the arguments and 2 for the auxiliary states. */
int NNSymbolListInputNames(SymbolHandle symbol, int which, nn_uint* count, const char*** names);
int NNSymbolListInputVariables(SymbolHandle symbol, int which, nn_uint* count,
                               SymbolHandle** variables);

/* mxrt has no NNVM graphs, so these return -1. */
int NNAddControlDeps(SymbolHandle, SymbolHandle);
int NNGraphCreate(SymbolHandle, GraphHandle*);
int NNGraphFree(GraphHandle);
int NNGraphGetSymbol(GraphHandle, SymbolHandle*);
int NNGraphSetJSONAttr(GraphHandle, const char*, const char*);
int NNGraphGetJSONAttr(GraphHandle, const char*, const char**, int*);
int NNGraphSetNodeEntryListAttr_(GraphHandle, const char*, SymbolHandle);
int NNGraphApplyPasses(GraphHandle, nn_uint, const char**, GraphHandle*);

#ifdef __cplusplus
}
#endif

#endif /* NNVM_C_API_H_ */

/* The C ABI, binary-compatible with MXNet 1.9.1.
 *
 * - Each function returns 0, or -1 with the reason in MXGetLastError.
 * - A null handle or pointer is an error, except for an empty list, where a comment allows it, and
 *   for the functions that free, which then do nothing.
 * - The caller frees each handle that it is given, also in a list or by a callback. Operators and
 *   kinds of iterator are never freed.
 * - Lists and strings stay the library's. They last until the thread calls that function again.
 * - Settings are lists of `keys` and `values`, each value spelled as in Python: "(3, 3)", "True".
 * - Shapes in a list are packed: shape i runs from `sizes[starts[i]]` up to `sizes[starts[i + 1]]`.
 *
 * Device types: 1 CPU, 2 GPU, 3 pinned CPU memory.
 * Dtypes: 0 float32, 1 float64, 2 float16, 3 uint8, 4 int32, 5 int8, 6 int64, 7 bool, 12 bfloat16.
 * Storage types: 0 dense, 1 row_sparse, 2 csr.
 * Gradient requests: 0 none, 1 or 2 write, 3 add. */

#ifndef MXNET_C_API_H_
#define MXNET_C_API_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef MXNET_DLL
#define MXNET_DLL
#endif

#ifdef __cplusplus
#define MXNET_DEFAULT(value) = value
extern "C" {
#else
#define MXNET_DEFAULT(value)
#endif

typedef uint32_t mx_uint;
typedef float mx_float;
typedef int64_t dim_t;

/* The library
 * ============================================================================================== */

/** Why the calling thread's latest failed call failed. It starts with a kind, as "MXNetError: ". */
const char* MXGetLastError(void);
/** 10901, the level of the API. */
int MXGetVersion(int* version);

struct LibFeature {
  const char* name;
  bool enabled;
};
/** What this installation can do, under the names of MXNet's build options. */
int MXLibInfoFeatures(const struct LibFeature** features, size_t* count);

/** Waits for all work. Calling it before the process ends is optional. */
int MXNotifyShutdown(void);
int MXRandomSeed(int seed);
int MXRandomSeedContext(int seed, int device_type, int device_id);
/** For the work that the calling thread starts. */
int MXSetNumOMPThreads(int count);
/** A tuning hint, which is remembered and has no effect. */
int MXEngineSetBulkSize(int size, int* previous);
/** 0 on a machine where no GPU can be used. */
int MXGetGPUCount(int* count);
int MXGetGPUMemoryInformation64(int device_id, uint64_t* free_bytes, uint64_t* total_bytes);
int MXGetGPUMemoryInformation(int device_id, int* free_bytes, int* total_bytes);
/** Gives back the memory that is kept for reuse. */
int MXStorageEmptyCache(int device_type, int device_id);
/** A variable that is not set has a null value. */
int MXGetEnv(const char* name, const char** value);
int MXSetEnv(const char* name, const char* value);

/** In NumPy-shape mode, rank 0 and size 0 are real and -1 is unknown. Otherwise 0 is unknown.
 * `mode` is 0 for off, 1 for on in this thread and 2 for on in all. */
int MXSetIsNumpyShape(int mode, int* previous);
int MXIsNumpyShape(int* mode);

/* Arrays
 * ============================================================================================== */

typedef void* NDArrayHandle;
typedef void* DLManagedTensorHandle;

/** A blank handle. Given as an output, it receives the result. */
int MXNDArrayCreateNone(NDArrayHandle* result);
/** The contents are undefined. `lazy` is a hint. The first form makes float32. */
int MXNDArrayCreate(const uint32_t* sizes, uint32_t rank, int device_type, int device_id, int lazy,
                    NDArrayHandle* result);
int MXNDArrayCreateEx(const uint32_t* sizes, uint32_t rank, int device_type, int device_id,
                      int lazy, int dtype, NDArrayHandle* result);
int MXNDArrayCreateEx64(const int64_t* sizes, int rank, int device_type, int device_id, int lazy,
                        int dtype, NDArrayHandle* result);
/** Another handle on the same memory, at the same place in the recorded graph. */
int MXShallowCopyNDArray(NDArrayHandle array, NDArrayHandle* result);
int MXNDArrayFree(NDArrayHandle array);

int MXNDArrayGetShape(NDArrayHandle array, uint32_t* rank, const uint32_t** sizes);
int MXNDArrayGetShapeEx(NDArrayHandle array, int* rank, const int** sizes);
int MXNDArrayGetShapeEx64(NDArrayHandle array, int* rank, const int64_t** sizes);
/** These two give -1 for a blank handle. */
int MXNDArrayGetDType(NDArrayHandle array, int* dtype);
int MXNDArrayGetStorageType(NDArrayHandle array, int* storage);
int MXNDArrayGetContext(NDArrayHandle array, int* device_type, int* device_id);

/** `count` is in elements, and must be the array's size. Both wait for earlier work. */
int MXNDArraySyncCopyFromCPU(NDArrayHandle array, const void* elements, size_t count);
int MXNDArraySyncCopyToCPU(NDArrayHandle array, void* elements, size_t count);
/** The array's own memory. From then on, work that depends on its contents is not cached. */
int MXNDArrayGetData(NDArrayHandle array, void** elements);
/** These report a bad value that earlier work met, such as an index out of range. */
int MXNDArrayWaitToRead(NDArrayHandle array);
int MXNDArrayWaitToWrite(NDArrayHandle array);
int MXNDArrayWaitAll(void);

/** Views of the same memory: some rows, one row, or another shape by the rules of `Reshape`. */
int MXNDArraySlice(NDArrayHandle array, uint32_t begin, uint32_t end, NDArrayHandle* result);
int MXNDArraySlice64(NDArrayHandle array, int64_t begin, int64_t end, NDArrayHandle* result);
int MXNDArrayAt(NDArrayHandle array, uint32_t row, NDArrayHandle* result);
int MXNDArrayAt64(NDArrayHandle array, int64_t row, NDArrayHandle* result);
int MXNDArrayReshape(NDArrayHandle array, int rank, int* sizes, NDArrayHandle* result);
int MXNDArrayReshape64(NDArrayHandle array, int rank, dim_t* sizes, bool reverse,
                       NDArrayHandle* result);

/** Writes a .params file. `names` may be null. */
int MXNDArraySave(const char* path, uint32_t count, NDArrayHandle* arrays, const char** names);
/** `name_count` is 0 for a file without names. */
int MXNDArrayLoad(const char* path, uint32_t* count, NDArrayHandle** arrays, uint32_t* name_count,
                  const char*** names);
int MXNDArrayLoadFromBuffer(const void* contents, size_t bytes, uint32_t* count,
                            NDArrayHandle** arrays, uint32_t* name_count, const char*** names);
/** One array's record, as pickles hold it. */
int MXNDArraySaveRawBytes(NDArrayHandle array, size_t* bytes, const char** record);
int MXNDArrayLoadFromRawBytes(const void* record, size_t bytes, NDArrayHandle* result);

/** Shares the memory as a DLManagedTensor, whose deleter the receiver calls. */
int MXNDArrayToDLPack(NDArrayHandle array, DLManagedTensorHandle* tensor);
int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle tensor);
/** Takes the tensor over. With `transient`, the struct itself need not outlive the call. */
int MXNDArrayFromDLPack(DLManagedTensorHandle tensor, NDArrayHandle* result);
int MXNDArrayFromDLPackEx(DLManagedTensorHandle tensor, bool transient, NDArrayHandle* result);

/* A sparse array has values and int64 index arrays: for row_sparse the rows, and for csr the start
 * of each row and then the columns. */

/** Makes one that stores nothing. The ranks and sizes of the index arrays are hints. */
int MXNDArrayCreateSparseEx(int storage, const uint32_t* sizes, uint32_t rank, int device_type,
                            int device_id, int lazy, int dtype, uint32_t index_count,
                            int* index_dtypes, uint32_t* index_ranks, const uint32_t* index_sizes,
                            NDArrayHandle* result);
int MXNDArrayCreateSparseEx64(int storage, const int64_t* sizes, int rank, int device_type,
                              int device_id, int lazy, int dtype, uint32_t index_count,
                              int* index_dtypes, int* index_ranks, const int64_t* index_sizes,
                              NDArrayHandle* result);
/** Copies a dense array into the values of `target` (`part` -1) or into an index array of it. */
int MXNDArraySyncCopyFromNDArray(NDArrayHandle target, NDArrayHandle source, int part);
/** Fails if the parts do not fit together, and with `full` if the indices do not rise. */
int MXNDArraySyncCheckFormat(NDArrayHandle array, bool full);
/** These give copies. */
int MXNDArrayGetDataNDArray(NDArrayHandle array, NDArrayHandle* values);
int MXNDArrayGetAuxNDArray(NDArrayHandle array, uint32_t part, NDArrayHandle* indices);
int MXNDArrayGetAuxNDArray64(NDArrayHandle array, int64_t part, NDArrayHandle* indices);
int MXNDArrayGetAuxType(NDArrayHandle array, uint32_t part, int* dtype);
int MXNDArrayGetAuxType64(NDArrayHandle array, int64_t part, int* dtype);

/* Operators
 * ============================================================================================== */

/** An operator. NNGetOpHandle, in nnvm/c_api.h, finds one by name. */
typedef void* AtomicSymbolCreator;

/** Aliases are among the names, but not among the handles. Both lists last for good. */
int MXListAllOpNames(uint32_t* count, const char*** names);
int MXSymbolListAtomicSymbolCreators(uint32_t* count, AtomicSymbolCreator** ops);
int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator op, const char** name);
/** Describes the inputs and then the attributes, with types such as "int, optional, default='1'".
 * `count_key` is the attribute that holds the number of inputs, or "". `result_type` may be null.
 */
int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator op, const char** name, const char** doc,
                                uint32_t* count, const char*** names, const char*** types,
                                const char*** docs, const char** count_key,
                                const char** result_type MXNET_DEFAULT(nullptr));

/** Calls an operator. If `*outputs` is null, it receives new arrays. Otherwise it lists the
 * `*output_count` arrays to write. For an operator without inputs, "ctx" may be as in "gpu(0)". */
int MXImperativeInvoke(AtomicSymbolCreator op, int input_count, NDArrayHandle* inputs,
                       int* output_count, NDArrayHandle** outputs, int count, const char** keys,
                       const char** values);
/** Also gives the storage type of each output. */
int MXImperativeInvokeEx(AtomicSymbolCreator op, int input_count, NDArrayHandle* inputs,
                         int* output_count, NDArrayHandle** outputs, int count, const char** keys,
                         const char** values, const int** storage);

/* Symbols
 * ============================================================================================== */

typedef void* SymbolHandle;
typedef void* AtomicSymbolHandle;

int MXSymbolCreateVariable(const char* name, SymbolHandle* result);
/** An operator with its attributes, which MXSymbolCompose then gives its name and inputs. */
int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator op, uint32_t count, const char** keys,
                               const char** values, SymbolHandle* result);
/** Changes `symbol`. Inputs go by `keys`, or by position if that is null, and those left out become
 * variables. On a symbol that has inputs already, it replaces variables. `name` may be null. */
int MXSymbolCompose(SymbolHandle symbol, const char* name, uint32_t count, const char** keys,
                    SymbolHandle* inputs);
int MXSymbolCreateGroup(uint32_t count, SymbolHandle* members, SymbolHandle* result);
int MXSymbolCreateFromFile(const char* path, SymbolHandle* result);
int MXSymbolCreateFromJSON(const char* json, SymbolHandle* result);
int MXSymbolSaveToFile(SymbolHandle symbol, const char* path);
int MXSymbolSaveToJSON(SymbolHandle symbol, const char** json);
/** The first shares no node with the original; the second shares all. */
int MXSymbolCopy(SymbolHandle symbol, SymbolHandle* result);
int MXShallowCopySymbol(SymbolHandle symbol, SymbolHandle* result);
int MXSymbolFree(SymbolHandle symbol);
int MXSymbolPrint(SymbolHandle symbol, const char** text);

/** A group has no name. */
int MXSymbolGetName(SymbolHandle symbol, const char** name, int* found);
int MXSymbolGetAttr(SymbolHandle symbol, const char* key, const char** value, int* found);
int MXSymbolSetAttr(SymbolHandle symbol, const char* key, const char* value);
/** Keys and values in turn: of every node, with keys as "node$key", or else of the last node. */
int MXSymbolListAttr(SymbolHandle symbol, uint32_t* pair_count, const char*** pairs);
int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t* pair_count, const char*** pairs);
int MXSymbolListArguments(SymbolHandle symbol, uint32_t* count, const char*** names);
int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t* count, const char*** names);
int MXSymbolListOutputs(SymbolHandle symbol, uint32_t* count, const char*** names);
int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t* count);

int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle* result);
/** Groups of every output of every node, and of the last node's inputs. */
int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle* result);
int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle* result);
int MXSymbolGetInputSymbols(SymbolHandle symbol, SymbolHandle** variables, int* count);
/** Keeps the nodes that share the first output's __subgraph_name__, and puts variables in the place
 * of their other inputs. Lists those inputs. */
int MXSymbolCutSubgraph(SymbolHandle symbol, SymbolHandle** removed, int* count);
/** The last operator alone, ready for MXSymbolCompose. */
int MXGenAtomicSymbolFromSymbol(SymbolHandle symbol, SymbolHandle* result);
int MXSymbolRemoveAmpCast(SymbolHandle symbol, SymbolHandle* result);
/** Gives the INT8 form of a symbol, and the names of the arrays whose ranges it can use. Each of
 * `parameters` that is needed in 8 bits becomes the variables NAME_quantize, NAME_quantize_min and
 * NAME_quantize_max. `dtype` is "auto", "int8" or "uint8", `mode` is "full" or "smart", and
 * `granularity` is "tensor-wise" or "channel-wise". The result suits every device. */
int MXQuantizeSymbol(SymbolHandle symbol, SymbolHandle* result, const int* device_type,
                     uint32_t layer_count, const char** excluded_layers, uint32_t operator_count,
                     const char** excluded_operators, uint32_t parameter_count,
                     const char** parameters, const char* dtype, bool calibrates, const char* mode,
                     const char* granularity, uint32_t* name_count,
                     const char*** calibration_names);
/** Fixes the ranges of those arrays. One that is left out is measured at each call. */
int MXSetCalibTableToQuantizedSymbol(SymbolHandle symbol, uint32_t count, const char** names,
                                     const float* lows, const float* highs, SymbolHandle* result);
/** "MKLDNN_QUANTIZE" fuses layers, both before and after quantizing. For "MKLDNN" these give a copy
 * and no new arrays, since every graph is fused when it runs. */
int MXGenBackendSubgraph(SymbolHandle symbol, const char* backend, SymbolHandle* result);
int MXOptimizeForBackend(SymbolHandle symbol, const char* backend, int, SymbolHandle* result,
                         mx_uint, NDArrayHandle*, mx_uint, NDArrayHandle*, mx_uint, const char**,
                         const char**, uint32_t, const char**, const int64_t*, const uint32_t*,
                         uint32_t, const char**, const int*, uint32_t, const char**, const int*,
                         bool, int* new_argument_count, NDArrayHandle**, char***,
                         int* new_state_count, NDArrayHandle**, char***);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
/** From the shapes of some variables, by name or in the order of the arguments if `names` is null,
 * gives those of the arguments, the outputs and the auxiliary states. `complete` says whether all
 * are known. The forms differ only in their integer types. */
#define MXNET_INFER_SHAPE_PARAMETERS(Start, Size, Count, Rank)                                     \
  SymbolHandle symbol, uint32_t count, const char **names, const Start *starts, const Size *sizes, \
      Count *argument_count, const Rank **argument_ranks, const Size ***argument_sizes,            \
      Count *output_count, const Rank **output_ranks, const Size ***output_sizes,                  \
      Count *state_count, const Rank **state_ranks, const Size ***state_sizes, int *complete
/* NOLINTEND(bugprone-macro-parentheses) */
int MXSymbolInferShape(MXNET_INFER_SHAPE_PARAMETERS(uint32_t, uint32_t, uint32_t, uint32_t));
int MXSymbolInferShapeEx(MXNET_INFER_SHAPE_PARAMETERS(uint32_t, int, uint32_t, int));
int MXSymbolInferShapeEx64(MXNET_INFER_SHAPE_PARAMETERS(int64_t, int64_t, size_t, int));
/** These always set `complete`. */
int MXSymbolInferShapePartial(MXNET_INFER_SHAPE_PARAMETERS(uint32_t, uint32_t, uint32_t, uint32_t));
int MXSymbolInferShapePartialEx(MXNET_INFER_SHAPE_PARAMETERS(uint32_t, int, uint32_t, int));
int MXSymbolInferShapePartialEx64(MXNET_INFER_SHAPE_PARAMETERS(int64_t, int64_t, size_t, int));

/** The same for dtypes, where -1 is unknown. */
#define MXNET_INFER_TYPE_PARAMETERS                                                  \
  SymbolHandle symbol, uint32_t count, const char **names, const int *dtypes,        \
      uint32_t *argument_count, const int **argument_dtypes, uint32_t *output_count, \
      const int **output_dtypes, uint32_t *state_count, const int **state_dtypes, int *complete
int MXSymbolInferType(MXNET_INFER_TYPE_PARAMETERS);
int MXSymbolInferTypePartial(MXNET_INFER_TYPE_PARAMETERS);

/* Autograd
 * ============================================================================================== */

/** Both switches belong to the calling thread. */
int MXAutogradSetIsRecording(int on, int* previous);
int MXAutogradSetIsTraining(int on, int* previous);
int MXAutogradIsRecording(bool* on);
int MXAutogradIsTraining(bool* on);
/** Gives each variable the array that its gradient goes to. */
int MXAutogradMarkVariables(uint32_t count, NDArrayHandle* variables, uint32_t* requests,
                            NDArrayHandle* gradients);
/** Sends the gradients of `heads` to the marked variables. `seeds`, or any one, may be null for
 * ones. Without `retain`, the recorded graph cannot be used again. */
int MXAutogradBackward(uint32_t count, NDArrayHandle* heads, NDArrayHandle* seeds, int retain);
int MXAutogradComputeGradient(uint32_t count, NDArrayHandle* heads);
/** With variables, returns their gradients instead, which `differentiable` records in turn.
 * Without, the last two may be null. */
int MXAutogradBackwardEx(uint32_t count, NDArrayHandle* heads, NDArrayHandle* seeds,
                         uint32_t variable_count, NDArrayHandle* variables, int retain,
                         int differentiable, int training, NDArrayHandle** gradients,
                         int** storage);
/** How the array was computed. */
int MXAutogradGetSymbol(NDArrayHandle array, SymbolHandle* result);
/** Null if the array is not marked. */
int MXNDArrayGetGrad(NDArrayHandle array, NDArrayHandle* gradient);
/** The same memory, outside the recorded graph. */
int MXNDArrayDetach(NDArrayHandle array, NDArrayHandle* result);
/** A variable's flag, which each backward pass that reaches it sets. */
int MXNDArrayGetGradState(NDArrayHandle variable, int* fresh);
int MXNDArraySetGradState(NDArrayHandle variable, int fresh);

/* CachedOp: a symbol as one compiled, differentiable function. Threads may share one.
 * ============================================================================================== */

typedef void* CachedOpHandle;
/** Gets an array's name, its operator's name and the array. */
typedef void (*CachedOpMonitorCallback)(const char*, const char*, NDArrayHandle);

int MXCreateCachedOp(SymbolHandle symbol, CachedOpHandle* result);
/** "data_indices" and "param_indices" say which inputs change between calls. The rest are hints. */
int MXCreateCachedOpEx(SymbolHandle symbol, int count, const char** keys, const char** values,
                       CachedOpHandle* result);
int MXCreateCachedOpEX(SymbolHandle symbol, int count, const char** keys, const char** values,
                       CachedOpHandle* result, bool thread_safe MXNET_DEFAULT(false));
int MXFreeCachedOp(CachedOpHandle graph);
/** The inputs are in the order of NNSymbolListInputNames. See MXImperativeInvoke for the outputs.
 */
int MXInvokeCachedOp(CachedOpHandle graph, int input_count, NDArrayHandle* inputs,
                     int* output_count, NDArrayHandle** outputs);
int MXInvokeCachedOpEx(CachedOpHandle graph, int input_count, NDArrayHandle* inputs,
                       int* output_count, NDArrayHandle** outputs, const int** storage);
/** A null `show` removes the hook. */
int MXCachedOpRegisterOpHook(CachedOpHandle graph, CachedOpMonitorCallback show, bool inputs_too);

/* Executor: a symbol bound to arrays
 * ============================================================================================== */

typedef void* ExecutorHandle;
/** Gets an array's name, the array and the user's pointer. */
typedef void (*ExecutorMonitorCallback)(const char*, NDArrayHandle, void*);

/** The device of each ctx_group. */
#define MXNET_GROUP_PARAMETERS                                              \
  uint32_t group_count, const char **groups, const int *group_device_types, \
      const int *group_device_ids
/** An array, a gradient and a request for each argument. A gradient may be null or blank. */
#define MXNET_BIND_PARAMETERS                                                             \
  uint32_t count, NDArrayHandle *arguments, NDArrayHandle *gradients, uint32_t *requests, \
      uint32_t state_count, NDArrayHandle *states
/** The arrays that were made. A gradient that is not wanted is null. */
#define MXNET_BOUND_PARAMETERS                                                    \
  uint32_t *argument_count, NDArrayHandle **arguments, NDArrayHandle **gradients, \
      uint32_t *state_count, NDArrayHandle **states

int MXExecutorBind(SymbolHandle symbol, int device_type, int device_id, MXNET_BIND_PARAMETERS,
                   ExecutorHandle* result);
int MXExecutorBindX(SymbolHandle symbol, int device_type, int device_id, MXNET_GROUP_PARAMETERS,
                    MXNET_BIND_PARAMETERS, ExecutorHandle* result);
/** `sibling` may be null, and is a hint: all executors share their working memory. */
int MXExecutorBindEX(SymbolHandle symbol, int device_type, int device_id, MXNET_GROUP_PARAMETERS,
                     MXNET_BIND_PARAMETERS, ExecutorHandle sibling, ExecutorHandle* result);

/** Binds to new arrays of zeros, from the shapes, dtypes and storage types of some variables.
 *
 * `requests` holds "null", "write" or "add": one for all if `request_count` is 0, else one for each
 * of `request_names`, or for each argument if that is null. The arguments in `shared_names`, and
 * the auxiliary states, are taken from `sibling` unless that is null. Other arguments reuse the
 * arrays of a pool, and join it. `*pool_count` is -1 for no pool, and receives the new count. */
#define MXNET_SIMPLE_BIND_PARAMETERS(Size)                                                       \
  SymbolHandle symbol, int device_type, int device_id, MXNET_GROUP_PARAMETERS,                   \
      uint32_t request_count, const char **request_names, const char **requests,                 \
      uint32_t shape_count, const char **shape_names, const Size *sizes, const uint32_t *starts, \
      uint32_t dtype_count, const char **dtype_names, const int *dtypes, uint32_t storage_count, \
      const char **storage_names, const int *storage, uint32_t shared_count,                     \
      const char **shared_names, int *pool_count, const char **pool_names, NDArrayHandle *pool,  \
      const char ***new_pool_names, NDArrayHandle **new_pool, MXNET_BOUND_PARAMETERS,            \
      ExecutorHandle sibling, ExecutorHandle *result
int MXExecutorSimpleBind(MXNET_SIMPLE_BIND_PARAMETERS(uint32_t));
int MXExecutorSimpleBindEx(MXNET_SIMPLE_BIND_PARAMETERS(int));
int MXExecutorSimpleBindEx64(MXNET_SIMPLE_BIND_PARAMETERS(int64_t));

/** Another executor over the same parameters, for other input shapes. The two flags allow arrays
 * that are not named to change shape, and any array to grow. */
#define MXNET_RESHAPE_PARAMETERS(Size)                                                           \
  int others_may_change, int may_grow, int device_type, int device_id, MXNET_GROUP_PARAMETERS,   \
      uint32_t shape_count, const char **shape_names, const Size *sizes, const uint32_t *starts, \
      MXNET_BOUND_PARAMETERS, ExecutorHandle original, ExecutorHandle *result
int MXExecutorReshape(MXNET_RESHAPE_PARAMETERS(uint32_t));
int MXExecutorReshapeEx(MXNET_RESHAPE_PARAMETERS(int));

int MXExecutorFree(ExecutorHandle executor);
/** The arrays that every forward pass writes. */
int MXExecutorOutputs(ExecutorHandle executor, uint32_t* count, NDArrayHandle** outputs);
int MXExecutorForward(ExecutorHandle executor, int training);
/** Fills the gradients. With no seeds, each output gets ones. */
int MXExecutorBackward(ExecutorHandle executor, uint32_t count, NDArrayHandle* seeds);
int MXExecutorBackwardEx(ExecutorHandle executor, uint32_t count, NDArrayHandle* seeds,
                         int training);
int MXExecutorPrint(ExecutorHandle executor, const char** text);
/** The symbol as it was bound: fusion happens below the level of symbols. */
int MXExecutorGetOptimizedSymbol(ExecutorHandle executor, SymbolHandle* result);
/** Shows `show` the result of each operator. A null `show` ends that. */
int MXExecutorSetMonitorCallback(ExecutorHandle executor, ExecutorMonitorCallback show, void* user);
int MXExecutorSetMonitorCallbackEX(ExecutorHandle executor, ExecutorMonitorCallback show,
                                   void* user, bool inputs_too);

/* KVStore: arrays by key, into which the devices of one process push sums
 *
 * Functions that end in Ex take strings as keys. A key may be repeated, once for each device.
 * `priority` is a hint.
 * ============================================================================================== */

typedef void* KVStoreHandle;
/** Gets a key, the pushed sum, the stored array that it should change, and the user's pointer. */
typedef void(MXKVStoreUpdater)(int, NDArrayHandle, NDArrayHandle, void*);
typedef void(MXKVStoreStrUpdater)(const char*, NDArrayHandle, NDArrayHandle, void*);

/** "local" sums on the CPU, and "device" on the first device that sends an array. */
int MXKVStoreCreate(const char* type, KVStoreHandle* result);
int MXKVStoreFree(KVStoreHandle store);
int MXKVStoreGetType(KVStoreHandle store, const char** type);
/** With an updater, a push no longer replaces the stored array. Either may be null in the second.
 */
int MXKVStoreSetUpdater(KVStoreHandle store, MXKVStoreUpdater by_number, void* user);
int MXKVStoreSetUpdaterEx(KVStoreHandle store, MXKVStoreUpdater by_number,
                          MXKVStoreStrUpdater by_name, void* user);
/** Takes "type", which is "2bit", and "threshold". */
int MXKVStoreSetGradientCompression(KVStoreHandle store, uint32_t count, const char** keys,
                                    const char** values);

int MXKVStoreInit(KVStoreHandle store, uint32_t count, const int* keys, NDArrayHandle* arrays);
int MXKVStoreInitEx(KVStoreHandle store, uint32_t count, const char** keys, NDArrayHandle* arrays);
int MXKVStorePush(KVStoreHandle store, uint32_t count, const int* keys, NDArrayHandle* arrays,
                  int priority);
int MXKVStorePushEx(KVStoreHandle store, uint32_t count, const char** keys, NDArrayHandle* arrays,
                    int priority);
/** These pass over sparse targets. */
int MXKVStorePull(KVStoreHandle store, uint32_t count, const int* keys, NDArrayHandle* targets,
                  int priority);
int MXKVStorePullEx(KVStoreHandle store, uint32_t count, const char** keys, NDArrayHandle* targets,
                    int priority);
int MXKVStorePullWithSparse(KVStoreHandle store, uint32_t count, const int* keys,
                            NDArrayHandle* targets, int priority, bool only_dense);
int MXKVStorePullWithSparseEx(KVStoreHandle store, uint32_t count, const char** keys,
                              NDArrayHandle* targets, int priority, bool only_dense);
/** Fetches the listed rows of a row_sparse array. */
int MXKVStorePullRowSparse(KVStoreHandle store, uint32_t count, const int* keys,
                           NDArrayHandle* targets, const NDArrayHandle* rows, int priority);
int MXKVStorePullRowSparseEx(KVStoreHandle store, uint32_t count, const char** keys,
                             NDArrayHandle* targets, const NDArrayHandle* rows, int priority);
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
/** An init or a push of `arrays`, and then a pull. */
#define MXNET_EXCHANGE_PARAMETERS(Key)                                                   \
  KVStoreHandle store, mx_uint count, Key *keys, mx_uint target_count, Key *target_keys, \
      NDArrayHandle *arrays, NDArrayHandle *targets, int priority
/* NOLINTEND(bugprone-macro-parentheses) */
int MXKVStoreBroadcast(MXNET_EXCHANGE_PARAMETERS(const int));
int MXKVStoreBroadcastEx(MXNET_EXCHANGE_PARAMETERS(const char*));
int MXKVStorePushPull(MXNET_EXCHANGE_PARAMETERS(const int));
int MXKVStorePushPullEx(MXNET_EXCHANGE_PARAMETERS(const char*));

/** The process is worker 0 of 1, so a barrier has nothing to wait for. */
int MXKVStoreGetRank(KVStoreHandle store, int* rank);
int MXKVStoreGetGroupSize(KVStoreHandle store, int* count);
int MXKVStoreBarrier(KVStoreHandle store);
int MXKVStoreIsWorkerNode(int* answer);
int MXKVStoreIsServerNode(int* answer);
int MXKVStoreIsSchedulerNode(int* answer);

/* Data
 * ============================================================================================== */

/** A kind of iterator, such as CSVIter or ImageRecordIter. */
typedef void* DataIterCreator;
typedef void* DataIterHandle;

int MXListDataIters(uint32_t* count, DataIterCreator** kinds);
int MXDataIterGetIterInfo(DataIterCreator kind, const char** name, const char** doc,
                          uint32_t* count, const char*** names, const char*** types,
                          const char*** docs);
int MXDataIterCreateIter(DataIterCreator kind, uint32_t count, const char** keys,
                         const char** values, DataIterHandle* result);
int MXDataIterFree(DataIterHandle iterator);
/** Moves to the next batch, which the four functions below describe. */
int MXDataIterNext(DataIterHandle iterator, int* found);
int MXDataIterGetData(DataIterHandle iterator, NDArrayHandle* data);
int MXDataIterGetLabel(DataIterHandle iterator, NDArrayHandle* label);
int MXDataIterGetIndex(DataIterHandle iterator, uint64_t** ids, uint64_t* count);
/** How many samples at the end only fill the batch up. */
int MXDataIterGetPadNum(DataIterHandle iterator, int* count);
/** Starts a new pass. */
int MXDataIterBeforeFirst(DataIterHandle iterator);

typedef void* RecordIOHandle;

int MXRecordIOWriterCreate(const char* path, RecordIOHandle* result);
int MXRecordIOWriterFree(RecordIOHandle writer);
int MXRecordIOWriterWriteRecord(RecordIOHandle writer, const char* payload, size_t bytes);
int MXRecordIOWriterTell(RecordIOHandle writer, size_t* offset);
int MXRecordIOReaderCreate(const char* path, RecordIOHandle* result);
int MXRecordIOReaderFree(RecordIOHandle reader);
/** The payload is null at the end of the file, and lasts until the reader's next record. */
int MXRecordIOReaderReadRecord(RecordIOHandle reader, const char** payload, size_t* bytes);
int MXRecordIOReaderSeek(RecordIOHandle reader, size_t offset);
int MXRecordIOReaderTell(RecordIOHandle reader, size_t* offset);

/* Profiler
 *
 * In the forms with a process, `server` must be 0, and `store` may be null.
 * ============================================================================================== */

typedef void* ProfileHandle;

/** Takes the options of mx.profiler.set_config. */
int MXSetProfilerConfig(int count, const char* const* keys, const char* const* values);
int MXSetProcessProfilerConfig(int count, const char* const* keys, const char* const* values,
                               KVStoreHandle store);
int MXSetProfilerState(int running);
int MXSetProcessProfilerState(int running, int server, KVStoreHandle store);
int MXProfilePause(int paused);
int MXProcessProfilePause(int paused, int server, KVStoreHandle store);
/** Adds the events so far to the trace. With `finished`, it also stops. */
int MXDumpProfile(int finished);
int MXDumpProcessProfile(int finished, int server, KVStoreHandle store);
/** What "aggregate_stats" has kept. `order` is 0 total, 1 mean, 2 least, 3 most or 4 count. */
int MXAggregateProfileStatsPrint(const char** text, int reset);
int MXAggregateProfileStatsPrintEx(const char** text, int reset, int as_json, int order,
                                   int ascending);

/** A program's own entries. Tasks, frames and events are spans of time; a domain groups them. */
int MXProfileCreateDomain(const char* name, ProfileHandle* result);
int MXProfileCreateTask(ProfileHandle domain, const char* name, ProfileHandle* result);
int MXProfileCreateFrame(ProfileHandle domain, const char* name, ProfileHandle* result);
int MXProfileCreateEvent(const char* name, ProfileHandle* result);
int MXProfileCreateCounter(ProfileHandle domain, const char* name, ProfileHandle* result);
int MXProfileDestroyHandle(ProfileHandle entry);
int MXProfileDurationStart(ProfileHandle span);
int MXProfileDurationStop(ProfileHandle span);
int MXProfileSetCounter(ProfileHandle counter, uint64_t value);
int MXProfileAdjustCounter(ProfileHandle counter, int64_t change);
/** `scope` is "global", "process", "thread", "task" or "marker". */
int MXProfileSetMarker(ProfileHandle domain, const char* name, const char* scope);

/* Operators and gradients of one's own
 *
 * A callback returns nonzero for success. Its last argument is its entry of `contexts`.
 * ============================================================================================== */

typedef int (*MXGenericCallback)(void);
/** Indexed by one of the enums below. It must last until its delete callback is called. */
struct MXCallbackList {
  int num_callbacks;
  int (**callbacks)(void);
  void** contexts;
};

enum CustomOpCallbacks { kCustomOpDelete, kCustomOpForward, kCustomOpBackward };
/** Gets a count, arrays, their tags, a request for each array to write, and whether it is training.
 * The tags are 0 input, 1 output, 2 input's gradient, 3 output's gradient and 4 auxiliary state. */
typedef int (*CustomOpFBFunc)(int, void**, int*, const int*, int, void*);
typedef int (*CustomOpDelFunc)(void*);

/** Of the last two, and of the dependencies, mxrt asks nothing: arrays are dense, and all kept. */
enum CustomOpPropCallbacks {
  kCustomOpPropDelete,
  kCustomOpPropListArguments,
  kCustomOpPropListOutputs,
  kCustomOpPropListAuxiliaryStates,
  kCustomOpPropInferShape,
  kCustomOpPropDeclareBackwardDependency,
  kCustomOpPropCreateOperator,
  kCustomOpPropInferType,
  kCustomOpPropInferStorageType,
  kCustomOpPropBackwardInferStorageType
};
/** Gives names, with a null after the last. */
typedef int (*CustomOpListFunc)(char***, void*);
/** These fill in a list that covers the arguments, the outputs and the auxiliary states. */
typedef int (*CustomOpInferShapeFunc)(int, int*, int**, void*);
typedef int (*CustomOpInferTypeFunc)(int, int*, void*);
typedef int (*CustomOpInferStorageTypeFunc)(int, int*, void*);
typedef int (*CustomOpBackwardInferStorageTypeFunc)(int, int*, int*, void*);
typedef int (*CustomOpBwdDepFunc)(const int*, const int*, const int*, int*, int**, void*);
/** From a device's name and the inputs' count, sizes, ranks and dtypes, gives CustomOpCallbacks. */
typedef int (*CustomOpCreateFunc)(const char*, int, unsigned**, const int*, const int*,
                                  struct MXCallbackList*, void*);
/** From the op_type and the other attributes' count, keys and values, gives CustomOpPropCallbacks.
 */
typedef int (*CustomOpPropCreator)(const char*, int, const char**, const char**,
                                   struct MXCallbackList*);
/** Makes the operator `Custom` answer to this op_type. */
int MXCustomOpRegister(const char* op_type, CustomOpPropCreator create);

enum CustomFunctionCallbacks { kCustomFunctionBackward, kCustomFunctionDelete };
/** Gets the numbers of outputs and of inputs, the gradients of both in that order, a request for
 * each input, and whether it is training. */
typedef int (*CustomFunctionBwdFunc)(int, int, void**, const int*, int, void*);
typedef int (*CustomFunctionDelFunc)(void*);
/** Records that `outputs` were computed from `inputs`, with a gradient of the caller's own. */
int MXCustomFunctionRecord(int input_count, NDArrayHandle* inputs, int output_count,
                           NDArrayHandle* outputs, struct MXCallbackList* rule);

/* CUDA kernels of one's own
 * ============================================================================================== */

typedef void* CudaModuleHandle;
typedef void* CudaKernelHandle;

/** Compiles with NVRTC. `exports` names the kernels that are not extern "C". */
int MXRtcCudaModuleCreate(const char* source, int option_count, const char** options,
                          int export_count, const char** exports, CudaModuleHandle* result);
int MXRtcCudaModuleFree(CudaModuleHandle module);
/** The three lists describe each parameter. */
int MXRtcCudaKernelCreate(CudaModuleHandle module, const char* name, int count, int* is_array,
                          int* is_const, int* dtypes, CudaKernelHandle* result);
int MXRtcCudaKernelFree(CudaKernelHandle kernel);
/** Each argument is an array's handle, or else points to a number. */
int MXRtcCudaKernelCall(CudaKernelHandle kernel, int device_id, void** arguments, uint32_t grid_x,
                        uint32_t grid_y, uint32_t grid_z, uint32_t block_x, uint32_t block_y,
                        uint32_t block_z, uint32_t shared_bytes);

#ifdef __cplusplus
}
#endif

#include "c_api_absent.h"

#endif /* MXNET_C_API_H_ */

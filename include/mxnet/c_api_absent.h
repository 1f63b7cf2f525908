/* The functions of MXNet 1.9.1 whose features mxrt lacks. They exist so that programs link. Each
 * returns -1 and names its feature, except for the two that list, whose lists are empty.
 * mxnet/c_api.h includes this file. */

#ifndef MXNET_C_API_ABSENT_H_
#define MXNET_C_API_ABSENT_H_

#include "c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Extension libraries */
int MXLoadLib(const char*, unsigned);

/* TVM operators. The second takes a struct by value in 1.9.1, which a caller may still pass. */
int MXLoadTVMOp(const char*);
int MXLoadTVMConfig(void);

/* Rewriting a symbol for mixed precision */
int MXReducePrecisionSymbol(SymbolHandle, SymbolHandle*, uint32_t, const int*, uint32_t, const int*,
                            const int*, int, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
                            uint32_t, const char**, const char**, const char**, const char**,
                            const char**, const char**, const char**, const char**, const char**);

/* Gradients as symbols, which 1.9.1 lacks too */
int MXSymbolGrad(SymbolHandle, uint32_t, const char**, SymbolHandle*);

/* Parameter servers */
typedef void(MXKVStoreServerController)(int, const char*, void*);
int MXInitPSEnv(uint32_t, const char**, const char**);
int MXKVStoreRunServer(KVStoreHandle, MXKVStoreServerController, void*);
int MXKVStoreSendCommmandToServers(KVStoreHandle, int, const char*);
int MXKVStoreSetBarrierBeforeExit(KVStoreHandle, int);
int MXKVStoreGetNumDeadNode(KVStoreHandle, int, int*, int MXNET_DEFAULT(60));

/* Sharing arrays by process and segment */
int MXNDArrayGetSharedMemHandle(NDArrayHandle, int*, int*);
int MXNDArrayCreateFromSharedMem(int, int, const uint32_t*, uint32_t, int, NDArrayHandle*);
int MXNDArrayCreateFromSharedMemEx(int, int, const int*, int, int, NDArrayHandle*);

/* Engine tasks, which take objects of MXNet's C++ internals */
typedef const void* ContextHandle;
typedef const void* EngineFnPropertyHandle;
typedef void* EngineVarHandle;
typedef void (*EngineAsyncFunc)(void*, void*, void*);
typedef void (*EngineSyncFunc)(void*, void*);
typedef void (*EngineFuncParamDeleter)(void*);
#define MXNET_PUSH_PARAMETERS(Variables)                                         \
  void *, EngineFuncParamDeleter, ContextHandle, Variables, int, Variables, int, \
      EngineFnPropertyHandle MXNET_DEFAULT(nullptr), int MXNET_DEFAULT(0),       \
      const char *name MXNET_DEFAULT(nullptr)
int MXEnginePushSync(EngineSyncFunc, MXNET_PUSH_PARAMETERS(EngineVarHandle));
int MXEnginePushSyncND(EngineSyncFunc, MXNET_PUSH_PARAMETERS(NDArrayHandle*));
int MXEnginePushAsync(EngineAsyncFunc, MXNET_PUSH_PARAMETERS(EngineVarHandle),
                      bool MXNET_DEFAULT(false));
int MXEnginePushAsyncND(EngineAsyncFunc, MXNET_PUSH_PARAMETERS(NDArrayHandle*),
                        bool MXNET_DEFAULT(false));

/* Legacy functions. MXImperativeInvoke calls the operators of the same names. */
typedef const void* FunctionHandle;
int MXListFunctions(uint32_t* count, FunctionHandle** functions);
int MXGetFunction(const char*, FunctionHandle*);
int MXFuncGetInfo(FunctionHandle, const char**, const char**, uint32_t*, const char***,
                  const char***, const char***, const char** result_type MXNET_DEFAULT(nullptr));
int MXFuncDescribe(FunctionHandle, uint32_t*, uint32_t*, uint32_t*, int*);
int MXFuncInvoke(FunctionHandle, NDArrayHandle*, float*, NDArrayHandle*);
int MXFuncInvokeEx(FunctionHandle, NDArrayHandle*, float*, NDArrayHandle*, int, char**, char**);

/* Legacy run-time kernels. See MXRtcCudaModuleCreate. */
typedef void* RtcHandle;
int MXRtcCreate(char*, uint32_t, uint32_t, char**, char**, NDArrayHandle*, NDArrayHandle*, char*,
                RtcHandle*);
int MXRtcPush(RtcHandle, uint32_t, uint32_t, NDArrayHandle*, NDArrayHandle*, uint32_t, uint32_t,
              uint32_t, uint32_t, uint32_t, uint32_t);
int MXRtcFree(RtcHandle);

/* Packed functions */
int MXNetFuncListGlobalNames(int* count, const char*** names);
int MXNetFuncGetGlobal(const char*, void**);
int MXNetFuncCall(void*, void*, int*, int, void*, int*);
int MXNetFuncFree(void*);
int MXNetObjectFree(void*);

#ifdef __cplusplus
}
#endif

#endif /* MXNET_C_API_ABSENT_H_ */

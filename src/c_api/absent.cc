// The functions whose features mxrt lacks.
//
// None of them reads an argument, and a C function may leave its arguments unread. So they are
// defined without any, and this file must not see their declarations.

#include "c_api/boundary.h"

using namespace mxrt;
using namespace mxrt::c;

#define ABSENT(name, feature)                                                                    \
  extern "C" int name() {                                                                        \
    return guard(NEEDS(), [] { fail_as(ErrorKind::kNotImplemented, "mxrt has no ", feature); }); \
  }

ABSENT(MXLoadLib, "extension libraries")
ABSENT(MXLoadTVMOp, "TVM operators")
ABSENT(MXLoadTVMConfig, "TVM operators")
ABSENT(MXReducePrecisionSymbol, "rewriting of symbols for mixed precision")
ABSENT(MXSymbolGrad, "gradients as symbols")
ABSENT(MXInitPSEnv, "parameter servers")
ABSENT(MXKVStoreRunServer, "parameter servers")
ABSENT(MXKVStoreSendCommmandToServers, "parameter servers")
ABSENT(MXKVStoreSetBarrierBeforeExit, "parameter servers")
ABSENT(MXKVStoreGetNumDeadNode, "parameter servers")
ABSENT(MXNDArrayGetSharedMemHandle, "sharing of arrays by process and segment")
ABSENT(MXNDArrayCreateFromSharedMem, "sharing of arrays by process and segment")
ABSENT(MXNDArrayCreateFromSharedMemEx, "sharing of arrays by process and segment")
ABSENT(MXEnginePushSync, "engine tasks from outside")
ABSENT(MXEnginePushSyncND, "engine tasks from outside")
ABSENT(MXEnginePushAsync, "engine tasks from outside")
ABSENT(MXEnginePushAsyncND, "engine tasks from outside")
ABSENT(MXGetFunction, "legacy functions")
ABSENT(MXFuncGetInfo, "legacy functions")
ABSENT(MXFuncDescribe, "legacy functions")
ABSENT(MXFuncInvoke, "legacy functions")
ABSENT(MXFuncInvokeEx, "legacy functions")
ABSENT(MXRtcCreate, "legacy run-time kernels")
ABSENT(MXRtcPush, "legacy run-time kernels")
ABSENT(MXRtcFree, "legacy run-time kernels")
ABSENT(MXNetFuncGetGlobal, "packed functions")
ABSENT(MXNetFuncCall, "packed functions")
ABSENT(MXNetFuncFree, "packed functions")
ABSENT(MXNetObjectFree, "packed functions")
ABSENT(NNAddControlDeps, "NNVM graphs")
ABSENT(NNGraphCreate, "NNVM graphs")
ABSENT(NNGraphFree, "NNVM graphs")
ABSENT(NNGraphGetSymbol, "NNVM graphs")
ABSENT(NNGraphSetJSONAttr, "NNVM graphs")
ABSENT(NNGraphGetJSONAttr, "NNVM graphs")
ABSENT(NNGraphSetNodeEntryListAttr_, "NNVM graphs")
ABSENT(NNGraphApplyPasses, "NNVM graphs")

// Front ends ask for these two lists when they start.

extern "C" int MXListFunctions(uint32_t* count, const void*** functions) {
  return guard(NEEDS(count, functions),
               [&] { std::tie(*count, *functions) = std::pair(0, nullptr); });
}

extern "C" int MXNetFuncListGlobalNames(int* count, const char*** names) {
  return guard(NEEDS(count, names), [&] { std::tie(*count, *names) = std::pair(0, nullptr); });
}

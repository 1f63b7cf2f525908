#include "symbol/cached_op.h"

#include "c_api/handles.h"

using namespace mxrt;
using namespace mxrt::c;

int MXCreateCachedOp(SymbolHandle symbol, CachedOpHandle* result) {
  return MXCreateCachedOpEx(symbol, 0, nullptr, nullptr, result);
}

int MXCreateCachedOpEx(SymbolHandle symbol, int count, const char** keys, const char** values,
                       CachedOpHandle* result) {
  return guard(NEEDS(symbol, result),
               [&] { *result = new CachedOp(symbol_of(symbol), settings(count, keys, values)); });
}

int MXCreateCachedOpEX(SymbolHandle symbol, int count, const char** keys, const char** values,
                       CachedOpHandle* result, bool /*thread_safe*/) {
  return MXCreateCachedOpEx(symbol, count, keys, values, result);
}

int MXFreeCachedOp(CachedOpHandle graph) { return release<CachedOp>(graph); }

int MXInvokeCachedOp(CachedOpHandle graph, int input_count, NDArrayHandle* inputs,
                     int* output_count, NDArrayHandle** outputs) {
  const int* storage = nullptr;
  return MXInvokeCachedOpEx(graph, input_count, inputs, output_count, outputs, &storage);
}

int MXInvokeCachedOpEx(CachedOpHandle graph, int input_count, NDArrayHandle* inputs,
                       int* output_count, NDArrayHandle** outputs, const int** storage) {
  return guard(NEEDS(graph, output_count, outputs, storage), [&] {
    std::vector<const NDArray*> arrays;
    for (void* handle : present_items(inputs, input_count, "inputs"))
      arrays.push_back(&array_of(handle));
    const Outputs wanted(output_count, outputs);
    const auto& function = behind<CachedOp>(graph);
    *storage = wanted.deliver(function, function.run(arrays, {.out = wanted.targets()}));
  });
}

int MXCachedOpRegisterOpHook(CachedOpHandle graph, CachedOpMonitorCallback show, bool inputs_too) {
  return guard(NEEDS(graph), [&] {
    const auto call = [show](const std::string& name, const std::string& op, const NDArray& array) {
      show(name.c_str(), op.c_str(), new_handle(array));
    };
    behind<CachedOp>(graph).set_monitor(
        show != nullptr ? std::make_shared<Monitor>(Monitor{call, inputs_too}) : nullptr);
  });
}

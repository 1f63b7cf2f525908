// A libcudnn.so.9 that lets the real one plan with no GPU, for one of the capability that is set.
// Handles are replaced by a description of the device, and nothing executes. All other symbols are
// the real library's, which dlsym finds among this one's dependencies.
#include <cudnn.h>
#include <dlfcn.h>

#include <map>
#include <string>

#include "machine/counters.h"
#include "settings.h"

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

// The format is not documented. No profile has been saved from a real GPU yet.
std::string profile_text() {
  static const std::map<int64_t, const char*> kGpus{
      {75, R"("deviceName": "Tesla T4", "deviceVer": 750, "multiProcessorCount": 40,
        "maxThreadsPerSM": 1024, "maxCtasPerSM": 16, "maxSharedMemoryPerBlockOptin": 65536,
        "reservedSharedMemoryPerBlock": 0, "memoryBusWidth": 256, "totalGlobalMem": 15835660288, "l2CacheSize": 4194304,
        "smClockRateKHz": 1590000, "memClockRateKHz": 5001000)"},
      {90, R"("deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "multiProcessorCount": 132,
        "maxThreadsPerSM": 2048, "maxCtasPerSM": 32, "maxSharedMemoryPerBlockOptin": 232448,
        "reservedSharedMemoryPerBlock": 1024, "totalGlobalMem": 85029158912, "memoryBusWidth": 5120,
        "l2CacheSize": 52428800, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000)"},
      {100, R"("deviceName": "NVIDIA B200", "deviceVer": 1000, "multiProcessorCount": 148,
        "maxThreadsPerSM": 2048, "maxCtasPerSM": 32, "maxSharedMemoryPerBlockOptin": 232448,
        "reservedSharedMemoryPerBlock": 1024, "totalGlobalMem": 191495471104, "memoryBusWidth": 7680,
        "l2CacheSize": 132644864, "smClockRateKHz": 1965000, "memClockRateKHz": 3996000)"},
      {120, R"("deviceName": "NVIDIA GeForce RTX 5090", "deviceVer": 1200,
        "multiProcessorCount": 170, "maxThreadsPerSM": 1536, "maxCtasPerSM": 24,
        "maxSharedMemoryPerBlockOptin": 101376, "reservedSharedMemoryPerBlock": 1024,
        "totalGlobalMem": 33668988928, "l2CacheSize": 100663296, "smClockRateKHz": 2407000,
        "memClockRateKHz": 14001000, "memoryBusWidth": 512)"}};
  return std::string(R"({"driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0,
    "supportCoopLaunch": 1, "oversizedSharedMemoryPerBlock": 0,
    "warpSize": 32, "maxThreadsPerBlock": 1024,
    "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
    "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152, )") +
         kGpus.at(stand_in::settings::capability()) + "}";
}

cudnnBackendDescriptor_t profile = nullptr;

// A plan is built straight after its graph.
bool latest_graph_is_fused = false;
std::map<cudnnBackendDescriptor_t, bool> plan_is_fused;

}  // namespace

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const std::string text = profile_text();
  REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &profile);
  REAL(cudnnBackendSetAttribute)(profile, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                 CUDNN_TYPE_CHAR, text.size(), text.data());
  *handle = static_cast<cudnnHandle_t>(profile);
  return REAL(cudnnBackendFinalize)(profile);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t /*handle*/, cudaStream_t /*stream*/) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  const auto set_profile = [&](cudnnBackendAttributeName_t instead) {
    return REAL(cudnnBackendSetAttribute)(descriptor, instead, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                          static_cast<const void*>(&profile));
  };
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) {
    plan_is_fused[descriptor] = latest_graph_is_fused;
    return set_profile(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
  }
  if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) set_profile(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
  if (name == CUDNN_ATTR_OPERATIONGRAPH_OPS) latest_graph_is_fused = count > 1;
  return REAL(cudnnBackendSetAttribute)(descriptor, name, type, count, values);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t /*handle*/, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t /*pack*/) {
  stand_in::count("cudnn_executions");
  if (plan_is_fused.at(plan)) stand_in::count("cudnn_fused_executions");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t, cudnnPoolingDescriptor_t, const void*,
                                  cudnnTensorDescriptor_t, const void*, const void*,
                                  cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t, cudnnPoolingDescriptor_t, const void*,
                                   cudnnTensorDescriptor_t, const void*, cudnnTensorDescriptor_t,
                                   const void*, cudnnTensorDescriptor_t, const void*, const void*,
                                   cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}

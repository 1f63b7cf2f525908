// Start-up, devices and contexts.
#include <cstdio>

#include "driver/driver.h"
#include "settings.h"

namespace stand_in {
extern "C" {

int64_t mxrt_test_counter(const char* name) { return counted(name); }

CUresult cuInit(unsigned flags) {
  return answer(__func__, CUDA_ERROR_UNKNOWN, [&] {
    require_value(flags == 0, "flags must be 0");
    return start();
  });
}

// Real NVRTC asks for the driver's private functions, to reach its cache.
CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  *table = nullptr;
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDriverGetVersion(int* version) {
  *version = settings::driver_version();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call(__func__, [&] { *count = devices().size(); });
}

CUresult cuDeviceGet(CUdevice* found, int ordinal) {
  return driver_call(__func__, [&] { *found = device(ordinal).device; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice ordinal) {
  return driver_call(
      __func__, [&] { std::snprintf(name, length, "Simulated GPU %d", device(ordinal).device); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    const CUctx_st& asked = device(ordinal);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) {
      *value = asked.capability / 10;
    } else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
      *value = asked.capability % 10;
    } else {
      require_imitated(attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                       "this attribute is not imitated");
      *value = asked.multiprocessors;
    }
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice ordinal) {
  return driver_call(__func__, [&] { *bytes = device(ordinal).total_bytes; });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice ordinal, CUdevice peer) {
  return driver_call(__func__,
                     [&] { *can = &device(ordinal) != &device(peer) && settings::peer_access(); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    *context = &device(ordinal);
    (*context)->retained = true;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call(__func__, [&] { push_context(context); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call(__func__, [&] {
    CUcontext popped = pop_context();
    if (context) *context = popped;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return driver_call(__func__, [&] {
    require_value(flags == 0, "flags must be 0");
    require(&usable(peer) != &current() && settings::peer_access(),
            CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "these devices are not peers");
    const bool added = current().peers.insert(peer).second;
    return added ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  });
}

}  // extern "C"
}  // namespace stand_in

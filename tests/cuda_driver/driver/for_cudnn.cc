// What real cuDNN looks up before it will compile a kernel. With these it builds the plans of
// attention, while the driver only loads. No header is included, as that would rename some.
#include "driver/module.h"
#include "settings.h"

namespace {

constexpr int kNotSupported = 801;

size_t latest_kernel = 0;

int pretend() { return stand_in::settings::load_only() ? 0 : kNotSupported; }

int pretend_to_make(void** handle) {
  static int thing = 0;
  *handle = &thing;
  return pretend();
}

}  // namespace

extern "C" {

#define MAKES(name) \
  int name(void** handle) { return pretend_to_make(handle); }
#define ACCEPTS(name) \
  int name() { return pretend(); }
#define REFUSES(name) \
  int name() { return kNotSupported; }

// Tells the latest kernel that cuDNN has bound a plan to from any other.
size_t mxrt_test_latest_kernel() { return latest_kernel; }

int cuLibraryLoadData(void** handle, const void* image) {
  latest_kernel = std::hash<std::string_view>()(stand_in::elf_at(image));
  return pretend_to_make(handle);
}

MAKES(cuLibraryGetKernel)
MAKES(cuKernelGetFunction)
ACCEPTS(cuLibraryUnload)
ACCEPTS(cuKernelSetAttribute)
ACCEPTS(cuKernelGetAttribute)
REFUSES(cuCtxGetCurrent)
REFUSES(cuCtxGetLimit)
REFUSES(cuCtxPopCurrent)
REFUSES(cuCtxPushCurrent)
REFUSES(cuLaunchCooperativeKernel)
REFUSES(cuLaunchKernelEx)
REFUSES(cuLibraryLoadFromFile)
REFUSES(cuLinkAddData)
REFUSES(cuLinkComplete)
REFUSES(cuLinkCreate)
REFUSES(cuLinkDestroy)
REFUSES(cuOccupancyMaxPotentialClusterSize)
REFUSES(cuStreamGetCtx)

}  // extern "C"

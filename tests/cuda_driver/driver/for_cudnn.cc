// What real cuDNN looks up before it will compile a kernel. With these it builds the plans of
// attention, while the driver only loads. No header is included, as that would rename some.
#include "settings.h"

namespace {

constexpr int kNotSupported = 801;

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

MAKES(cuLibraryLoadData)
MAKES(cuLibraryGetKernel)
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

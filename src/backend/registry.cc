#include "backend/registry.h"

#include "backend/cpu/backend.h"
#include "backend/cuda/backend.h"

namespace mxrt {

GpuPlatform& gpus() { return cuda::platform(); }

compiler::Backend& backend_for(Context context) {
  return context.type == DeviceType::kGpu ? gpus().open(context.id) : cpu::backend();
}

bool is_available(Context context) {
  return context.type != DeviceType::kGpu ||
         (gpus().is_alive() && context.id >= 0 && context.id < gpus().count());
}

}  // namespace mxrt

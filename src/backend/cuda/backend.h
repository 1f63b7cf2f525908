#pragma once

#include "backend/registry.h"

namespace mxrt::cuda {

class Device;

/// How many GPUs can be used. `installation()` tells why none can.
int gpu_count();

/// These two throw, with the reason, if that GPU cannot be used.
GpuBackend& backend(int id);
Device& device(int id);

/// `Backend::synchronize` for every GPU that has been used.
void synchronize_all();

GpuPlatform& platform();

}  // namespace mxrt::cuda

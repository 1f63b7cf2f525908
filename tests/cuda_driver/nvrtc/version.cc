#include "nvrtc/options.h"

int stand_in::nvrtc_version() { return STAND_IN_CUDA_VERSION; }

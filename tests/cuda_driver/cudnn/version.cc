// As in real cuDNN, this is in a second file, which is found by its name and is never unloaded.
#include <cudnn.h>

#include "settings.h"

size_t cudnnGetVersion() { return stand_in::settings::cudnn_version(STAND_IN_CUDA_VERSION); }
size_t cudnnGetCudartVersion() { return STAND_IN_CUDA_VERSION; }

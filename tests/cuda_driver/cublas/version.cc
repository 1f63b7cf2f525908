#include <cublasLt.h>

#include "settings.h"

size_t cublasLtGetVersion() { return stand_in::settings::cublas_version(STAND_IN_CUDA_VERSION); }

#include <cublasLt.h>

size_t cublasLtGetVersion() { return STAND_IN_CUDA_VERSION * size_t{10}; }

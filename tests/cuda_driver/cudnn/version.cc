#include <cudnn.h>

size_t cudnnGetVersion() { return CUDNN_VERSION; }
size_t cudnnGetCudartVersion() { return STAND_IN_CUDA_VERSION; }

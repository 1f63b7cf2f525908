#include "info/features.h"

#include <array>

#include "backend/cpu/backend.h"
#include "backend/registry.h"
#include "io/image/decode.h"

namespace mxrt {
namespace {

bool yes() { return true; }
bool no() { return false; }
bool has_gpu() { return gpus().count() > 0; }
bool has_nccl() { return gpus().has_collectives(); }
bool has_avx2() { return cpu::instruction_set() != "baseline"; }

constexpr auto kFeatures = std::to_array<Feature>({
    {"CUDA", has_gpu},
    {"CUDNN", has_gpu},
    {"NCCL", has_nccl},
    {"CUDA_RTC", has_gpu},
    {"TENSORRT", no},
    {"CPU_SSE", yes},
    {"CPU_SSE2", yes},
    {"CPU_SSE3", has_avx2},
    {"CPU_SSE4_1", has_avx2},
    {"CPU_SSE4_2", has_avx2},
    {"CPU_SSE4A", no},
    {"CPU_AVX", has_avx2},
    {"CPU_AVX2", has_avx2},
    {"OPENMP", yes},
    {"SSE", no},
    {"F16C", has_avx2},
    {"JEMALLOC", no},
    {"BLAS_OPEN", yes},
    {"BLAS_ATLAS", no},
    {"BLAS_MKL", no},
    {"BLAS_APPLE", no},
    {"LAPACK", no},
    {"MKLDNN", yes},
    {"OPENCV", io::can_decode_images},
    {"CAFFE", no},
    {"PROFILER", yes},
    {"DIST_KVSTORE", yes},
    {"CXX14", yes},
    {"INT64_TENSOR_SIZE", yes},
    {"SIGNAL_HANDLER", no},
    {"DEBUG", no},
    {"TVM_OP", no},
});

}  // namespace

std::span<const Feature> features() { return kFeatures; }

}  // namespace mxrt

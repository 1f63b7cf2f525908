// Heuristics and products. An algorithm relies on all that it was promised.
#include <algorithm>
#include <bit>

#include "cublas/product.h"
#include "machine/context.h"
#include "machine/counters.h"
#include "machine/memory.h"
#include "machine/stream.h"
#include "settings.h"

namespace stand_in {
namespace {

constexpr uint64_t kMark = 0x616c676f;
constexpr uint64_t kWorkspaceBytes = 4096;
constexpr size_t kWorkspaceAlignment = 256;
constexpr int64_t kLargestBatch = 65535;
constexpr uintptr_t kMostBiasAlignment = 16;

struct Algorithm {
  uint64_t mark = kMark;
  uint64_t workspace_bytes = 0;
  uint64_t bias_alignment = 1;
  std::array<uint32_t, 4> alignments{1, 1, 1, 1};
  uint64_t runs = 1;
  std::array<uint64_t, 2> unused{};
};

using Libraries = Handles<cublasLtHandle_t, CUcontext, CUBLAS_STATUS_NOT_INITIALIZED>;

void require_current(cublasLtHandle_t handle) {
  require(Libraries::at(handle) == &current(), CUBLAS_STATUS_INVALID_VALUE,
          "the handle was made in another context");
}

// From 13.2 on, all but tiny products have been seen to fail on driver 580.
bool outruns_driver(const Product& product) {
  return cublasLtGetVersion() >= 130200 && settings::driver_version() == 13000 &&
         product.d.dims[1] > 16;
}

void check_memory(const char* name, const Array& array, const void* data, size_t alignment) {
  require_on_device(name, data, array.span_bytes(), std::max(alignment, size_of(array.type)));
}

}  // namespace

extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return cublas_call(__func__, [&] {
    forbid_during_capture();
    *handle = Libraries::add(&current());
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  return cublas_call(__func__, [&] {
    require_current(handle);
    require(wanted > 0, CUBLAS_STATUS_INVALID_VALUE, "no algorithm is asked for");
    const Product product(Operations::at(operation), Layouts::at(a), Layouts::at(b), Layouts::at(c),
                          Layouts::at(d));
    const Preference& preferred = Preferences::at(preference);
    require(std::ranges::all_of(preferred.alignments, std::has_single_bit<uint32_t>),
            CUBLAS_STATUS_INVALID_VALUE, "an alignment is not a power of two");
    *found = 0;
    if (product.has_bias && settings::no_bias_epilogue()) return CUBLAS_STATUS_NOT_SUPPORTED;

    // The header says that heuristics go by the value of the bias pointer.
    const auto bias = std::bit_cast<uintptr_t>(Operations::at(operation).bias);
    Algorithm algorithm;
    algorithm.workspace_bytes = std::min(kWorkspaceBytes, preferred.most_workspace_bytes);
    algorithm.bias_alignment = uint64_t{1} << std::countr_zero(bias | kMostBiasAlignment);
    algorithm.alignments = preferred.alignments;
    constexpr int kAlgorithms = 3;
    for (; *found < std::min(wanted, kAlgorithms); ++*found) {
      algorithm.runs = *found > 0 || !current().unlucky;
      results[*found] = {std::bit_cast<cublasLtMatmulAlgo_t>(algorithm),
                         algorithm.workspace_bytes,
                         CUBLAS_STATUS_SUCCESS,
                         1,
                         {}};
    }
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* chosen,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  return cublas_call(__func__, [&] {
    require_current(handle);
    const Product product(Operations::at(operation), Layouts::at(a_layout), Layouts::at(b_layout),
                          Layouts::at(c_layout), Layouts::at(d_layout));
    const Algorithm algorithm = chosen ? std::bit_cast<Algorithm>(*chosen) : Algorithm{};
    require(algorithm.mark == kMark, CUBLAS_STATUS_INVALID_VALUE, "not an algorithm");
    require(workspace_bytes >= algorithm.workspace_bytes, CUBLAS_STATUS_INVALID_VALUE,
            "the workspace is smaller than the algorithm needs");
    require(c != d || product.c == product.d, CUBLAS_STATUS_INVALID_VALUE,
            "C and D share memory but not their layout");
    const Operands operands{scalar_at(alpha, product.scale_type),
                            scalar_at(beta, product.scale_type),
                            a,
                            b,
                            c,
                            Operations::at(operation).bias,
                            d};
    check_memory("A", product.a, a, algorithm.alignments[0]);
    check_memory("B", product.b, b, algorithm.alignments[1]);
    if (c || operands.beta != 0) check_memory("C", product.c, c, algorithm.alignments[2]);
    check_memory("D", product.d, d, algorithm.alignments[3]);
    require(product.d.dims[0] <= kLargestBatch, CUBLAS_STATUS_EXECUTION_FAILED,
            "the batch is too large for a grid");
    if (outruns_driver(product))
      throw Refusal(CUBLAS_STATUS_NOT_INITIALIZED, "the driver is too old");
    if (!algorithm.runs) {
      enqueue(stream, {"cublasLtMatmul", [=] {
                         if (!settings::load_only()) product.d.poison(d);
                       }});
      throw Refusal(CUBLAS_STATUS_EXECUTION_FAILED,
                    "the second kernel of this algorithm did not launch");
    }
    if (product.has_bias) {
      check_memory("the bias", product.bias, operands.bias, algorithm.bias_alignment);
    }
    if (workspace_bytes > 0) {
      require_on_device("the workspace", workspace, workspace_bytes, kWorkspaceAlignment);
    }
    const auto multiply = [=] {
      std::fill_n(static_cast<unsigned char*>(workspace), algorithm.workspace_bytes, kPoison);
      if (!settings::load_only()) product.compute(operands);
    };
    enqueue(stream, {"cublasLtMatmul", multiply});
    count("cublas_matmuls");
    if (product.has_bias) count("cublas_bias_matmuls");
  });
}

}  // extern "C"
}  // namespace stand_in

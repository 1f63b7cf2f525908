// cuBLASLt's descriptors, with the defaults that its header gives.
#pragma once

#include <cublasLt.h>

#include <array>
#include <cstdint>

#include "machine/call.h"
#include "machine/handles.h"

namespace stand_in {

struct Operation {
  cublasComputeType_t compute_type;
  cudaDataType_t scale_type;
  int32_t transpose_a = CUBLAS_OP_N;
  int32_t transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Layout {
  cudaDataType_t type;
  uint64_t rows;
  uint64_t columns;
  int64_t leading_dimension;
  int32_t batch_count = 1;
  int64_t batch_stride = 0;
};

struct Preference {
  uint64_t most_workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments{256, 256, 256, 256};  // of A, B, C and D
};

using Operations = Handles<cublasLtMatmulDesc_t, Operation, CUBLAS_STATUS_INVALID_VALUE>;
using Layouts = Handles<cublasLtMatrixLayout_t, Layout, CUBLAS_STATUS_INVALID_VALUE>;
using Preferences = Handles<cublasLtMatmulPreference_t, Preference, CUBLAS_STATUS_INVALID_VALUE>;

template <class Body>
cublasStatus_t cublas_call(const char* function, Body body) {
  return answer(function, CUBLAS_STATUS_EXECUTION_FAILED, body);
}

}  // namespace stand_in

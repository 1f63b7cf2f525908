#include "cublas/descriptors.h"

#include <cstring>

namespace stand_in {
namespace {

struct Value {
  const void* bytes;
  size_t size;

  template <class T>
  void store_in(T& field) const {
    require(bytes && size == sizeof(T), CUBLAS_STATUS_INVALID_VALUE,
            "the attribute has another size");
    std::memcpy(static_cast<void*>(&field), bytes, size);
  }
};

[[noreturn]] void not_imitated() {
  throw Misuse(CUBLAS_STATUS_NOT_SUPPORTED, "this attribute is not imitated");
}

}  // namespace

extern "C" {

const char* cublasLtGetStatusName(cublasStatus_t status) {
#define NAME(name) \
  if (status == (name)) return #name
  NAME(CUBLAS_STATUS_SUCCESS);
  NAME(CUBLAS_STATUS_NOT_INITIALIZED);
  NAME(CUBLAS_STATUS_INVALID_VALUE);
  NAME(CUBLAS_STATUS_EXECUTION_FAILED);
  NAME(CUBLAS_STATUS_NOT_SUPPORTED);
#undef NAME
  return "<unknown>";
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return cublas_call(__func__, [&] { *handle = Operations::add({compute, scale}); });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* bytes, size_t size) {
  return cublas_call(__func__, [&] {
    Operation& operation = Operations::at(handle);
    const Value value{bytes, size};
    switch (attribute) {
      case CUBLASLT_MATMUL_DESC_TRANSA:
        return value.store_in(operation.transpose_a);
      case CUBLASLT_MATMUL_DESC_TRANSB:
        return value.store_in(operation.transpose_b);
      case CUBLASLT_MATMUL_DESC_EPILOGUE:
        return value.store_in(operation.epilogue);
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
        return value.store_in(operation.bias);
      default:
        not_imitated();
    }
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  return cublas_call(__func__, [&] { Operations::remove(handle); });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return cublas_call(__func__, [&] { *handle = Layouts::add({type, rows, columns, leading}); });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* bytes, size_t size) {
  return cublas_call(__func__, [&] {
    Layout& layout = Layouts::at(handle);
    const Value value{bytes, size};
    switch (attribute) {
      case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT:
        return value.store_in(layout.batch_count);
      case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
        return value.store_in(layout.batch_stride);
      default:
        not_imitated();
    }
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  return cublas_call(__func__, [&] { Layouts::remove(handle); });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* handle) {
  return cublas_call(__func__, [&] { *handle = Preferences::add({}); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* bytes, size_t size) {
  return cublas_call(__func__, [&] {
    Preference& preference = Preferences::at(handle);
    const Value value{bytes, size};
    switch (attribute) {
      case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
        return value.store_in(preference.most_workspace_bytes);
      case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
        return value.store_in(preference.reduction_schemes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
        return value.store_in(
            preference.alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES]);
      default:
        not_imitated();
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return cublas_call(__func__, [&] { Preferences::remove(handle); });
}

}  // extern "C"
}  // namespace stand_in

#include "cudnn/library.h"

#include <cstdio>

#include "machine/context.h"
#include "machine/handles.h"
#include "machine/stream.h"

namespace stand_in {

using Libraries = Handles<cudnnHandle_t, Library, CUDNN_STATUS_BAD_PARAM>;

Library& current_library(cudnnHandle_t handle) {
  Library& library = Libraries::at(handle);
  require_parameter(library.context == &current(), "the handle was made in another context");
  return library;
}

Float float_of(cudnnDataType_t type) {
  if (type == CUDNN_DATA_HALF) return Float::kHalf;
  if (type == CUDNN_DATA_BFLOAT16) return Float::kBfloat;
  if (type == CUDNN_DATA_FLOAT) return Float::kSingle;
  if (type == CUDNN_DATA_INT64) return Float::kInt64;
  // Booleans are only ever virtual.
  if (type == CUDNN_DATA_INT32 || type == CUDNN_DATA_BOOLEAN) return Float::kInt32;
  require_supported(type == CUDNN_DATA_DOUBLE, "this data type is not imitated");
  return Float::kDouble;
}

Float wide_type_for(Float data) { return data == Float::kDouble ? data : Float::kSingle; }

extern "C" {

const char* cudnnGetErrorString(cudnnStatus_t status) {
#define NAME(name) \
  if (status == (name)) return #name
  NAME(CUDNN_STATUS_SUCCESS);
  NAME(CUDNN_STATUS_BAD_PARAM);
  NAME(CUDNN_STATUS_NOT_SUPPORTED);
  NAME(CUDNN_STATUS_EXECUTION_FAILED);
#undef NAME
  return "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char* message, size_t size) {
  std::snprintf(message, size, "%s", last_report().c_str());
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return cudnn_call(__func__, [&] {
    forbid_during_capture();
    require(current().capability >= 75 || cudnnGetVersion() < 91100,
            CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH, "this version has no code for this GPU");
    *handle = Libraries::add({&current()});
  });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return cudnn_call(__func__, [&] {
    current_stream(stream);
    current_library(handle).stream = stream;
  });
}

}  // extern "C"
}  // namespace stand_in

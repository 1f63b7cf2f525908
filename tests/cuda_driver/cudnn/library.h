// cuDNN's handles, statuses and data types.
#pragma once

#include <cudnn.h>

#include "machine/array.h"
#include "machine/call.h"

namespace stand_in {

template <class Body>
cudnnStatus_t cudnn_call(const char* function, Body body) {
  return answer(function, CUDNN_STATUS_EXECUTION_FAILED, body);
}

inline void require_parameter(bool holds, const char* why) {
  require(holds, CUDNN_STATUS_BAD_PARAM, why);
}

inline void require_supported(bool holds, const char* why) {
  require(holds, CUDNN_STATUS_NOT_SUPPORTED, why);
}

struct Library {
  CUcontext context;
  CUstream stream = nullptr;
};

// Requires a handle that was made in the current context.
Library& current_library(cudnnHandle_t handle);

Float float_of(cudnnDataType_t type);
// The type of alpha and beta, and of sums.
Float wide_type_for(Float data);

}  // namespace stand_in

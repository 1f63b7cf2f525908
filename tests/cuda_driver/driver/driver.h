#pragma once

#include <cuda.h>

#include "machine/call.h"
#include "machine/context.h"
#include "machine/counters.h"

namespace stand_in {

template <class Body>
CUresult driver_call(const char* function, Body body) {
  return answer(function, CUDA_ERROR_UNKNOWN, [&] {
    devices();
    return body();
  });
}

inline void require_value(bool holds, const char* why) {
  require(holds, CUDA_ERROR_INVALID_VALUE, why);
}

inline void require_imitated(bool holds, const char* why) {
  require(holds, CUDA_ERROR_NOT_SUPPORTED, why);
}

}  // namespace stand_in

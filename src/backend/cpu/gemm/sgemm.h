#pragma once

#include <dnnl.h>

#include "backend/cpu/backend.h"
#include "backend/cpu/signals.h"

namespace mxrt::cpu {

/// dnnl_sgemm, safe from signals. Returns whether it succeeded.
[[nodiscard]] inline bool sgemm(char a_order, char b_order, int64_t rows, int64_t columns,
                                int64_t depth, float scale, const float* a, int64_t a_stride,
                                const float* b, int64_t b_stride, float kept, float* result,
                                int64_t stride) {
  constexpr int64_t kDeepestOnStack = 128;
  thread_count();  // oneDNN must not count on more threads than it gets
  std::optional<SignalsHeld> held;
  if (depth > kDeepestOnStack) held.emplace();
  return dnnl_sgemm(a_order, b_order, rows, columns, depth, scale, a, a_stride, b, b_stride, kept,
                    result, stride) == dnnl_success;
}

}  // namespace mxrt::cpu

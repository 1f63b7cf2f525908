#pragma once

// For writing the host functions of ir/host.h.

#include <exception>

#include "ir/host.h"

namespace mxrt::ops {

/// Calls body(i) for each i below count, on the team of threads. Rethrows one of its exceptions.
template <class Body>
void in_parallel(int64_t count, const Body& body) {
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (int64_t i = 0; i < count; ++i) {
    try {
      body(i);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// A host function that calls body(T(), in, out), where T is float or double as its first input is.
template <class Body>
ir::HostFunction for_either_real(const Body& body) {
  return [body](const ir::HostArrays& in, const ir::HostArrays& out) {
    if (in[0].type.dtype == DType::kFloat64) {
      body(0.0, in, out);
    } else {
      body(0.0F, in, out);
    }
  };
}

}  // namespace mxrt::ops

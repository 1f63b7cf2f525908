#pragma once

#include "backend/registry.h"
#include "runtime/array/ndarray.h"

namespace mxrt {

/// An array, or else the bytes of a number.
struct KernelArgument {
  NDArray array;
  bool written = false;
  std::string bytes{};
};

/// Runs a kernel of `mx.rtc` in its turn among the other work on its arrays.
void run_user_kernel(UserModule& module, const std::string& name, Context context,
                     const LaunchShape& shape, const std::vector<KernelArgument>& arguments);

}  // namespace mxrt

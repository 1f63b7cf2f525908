#pragma once

#include "backend/registry.h"

namespace mxrt::cuda {

std::unique_ptr<UserModule> make_user_module(KernelSource source);

}  // namespace mxrt::cuda

#pragma once

#include "ops/registry.h"

namespace mxrt::ops {

/// Lowers an operator in the half type, if the policy says so, and widens its results. This comes
/// before differentiation, so gradients, and what is kept for them, are half too.
Values lower_mixed(const ir::MixedPrecision& policy, const std::string& name, const Operator& op,
                   const Signature& signature, Call& call);

}  // namespace mxrt::ops

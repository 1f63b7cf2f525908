// The operations that only graphs of attention have. All their tensors have four axes.
#pragma once

#include "cudnn/operations.h"

namespace stand_in {

Operation read_matmul(const Descriptor& descriptor);
Operation read_reduction(const Descriptor& descriptor);
Operation read_reshape(const Descriptor& descriptor);
Operation read_rng(const Descriptor& descriptor);

}  // namespace stand_in

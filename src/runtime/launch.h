#pragma once

#include "runtime/specialization.h"

namespace mxrt {

/// Hands the program to the engine. An input that a write would spoil is copied first.
void launch(const std::shared_ptr<const Program>& program, Arrays inputs, Arrays outputs,
            const compiler::Arguments& arguments);

}  // namespace mxrt

#pragma once

#include "runtime/call/specialization.h"

namespace mxrt {

/// Hands the program to the engine. An input that a write would spoil is copied first.
void launch(const std::shared_ptr<const Program>& program, Arrays inputs, Arrays outputs,
            const compiler::Arguments& arguments, bool is_backward = false);

/// Has the backward plan of a graph run on a worker, and give up each gradient as it is done, so
/// that the caller can have those sent to other ranks meanwhile.
void set_overlapped_backward(bool enabled);
/// Waits for such plans. A caller that went on recording would hold the memory of several steps.
void await_overlapped_backward();

}  // namespace mxrt

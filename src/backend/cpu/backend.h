#pragma once

#include "base/component.h"
#include "compiler/backend.h"

namespace mxrt::cpu {

compiler::Backend& backend();

/// "avx512", "avx2" or "baseline": what the vector kernels use on this processor.
std::string_view instruction_set();
/// What a parallel region of the calling thread gets. It sets OpenMP to ask for no more.
int thread_count();
/// Whether the processor multiplies bfloat16 numbers itself.
bool has_bfloat16();
/// For the calling thread.
void set_thread_count(int count);
/// For every thread, as when processes share the cores.
void limit_threads(int count);
/// By arrays and workspaces.
int64_t bytes_in_use();
std::vector<Component> libraries();

}  // namespace mxrt::cpu

// Switching between stacks on x86-64. swapcontext makes a system call, and is twenty times slower.
#pragma once

#include <cstddef>

namespace stand_in {

// Saves the caller in `from`, and carries on from where `to` was saved.
extern "C" void switch_fiber(void** from, void* to);

// A fiber that will call `entry`, which must not return. It takes over the stack of that number.
void* new_fiber(size_t stack_number, void (*entry)());

}  // namespace stand_in

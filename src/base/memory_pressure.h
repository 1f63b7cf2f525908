#pragma once

// Lets an allocator ask the caches above it for their memory.

#include <atomic>

namespace mxrt {

inline std::atomic<void (*)()> memory_relief = nullptr;

inline void set_memory_relief(void (*drop_caches)()) { memory_relief = drop_caches; }

/// For an allocator that is about to fail. Blocks are released to it meanwhile.
inline void relieve_memory() {
  if (auto* drop_caches = memory_relief.load()) drop_caches();
}

}  // namespace mxrt

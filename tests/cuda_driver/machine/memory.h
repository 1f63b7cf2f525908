// Device and pinned memory. An allocation ends at a guard page, starts as NaN, and its address is
// never used again. Device memory is unreadable except while the device's own work runs.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace stand_in {

// A float of any width that is made of these bytes is NaN.
constexpr int kPoison = 0xff;

enum class Memory : uint8_t { kDevice, kPinned };

void* allocate(Memory kind, CUctx_st& owner, size_t bytes);
void release(Memory kind, const void* start);

// Requires that the bytes lie within one allocation of that kind, and gives its owner.
CUctx_st& owner_of(Memory kind, const void* start, size_t bytes);
// Requires that they lie in the current device's memory, and are aligned.
void require_on_device(const char* what, const void* start, size_t bytes, size_t alignment);

// Makes the allocation at `address` accessible, if it is one that `user`'s work may touch.
bool open_memory(const CUctx_st& user, const void* address);
void close_memory();

}  // namespace stand_in

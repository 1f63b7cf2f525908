// Allocation and copies.
#include "machine/memory.h"

#include <bit>
#include <cstring>

#include "driver/driver.h"
#include "machine/stream.h"

namespace stand_in {
namespace {

char* pointer(CUdeviceptr address) { return std::bit_cast<char*>(address); }

void enqueue_copy(const char* name, CUstream stream, void* to, const void* from, size_t bytes) {
  const auto copy = [=] {
    if (settings::count_only()) {
      std::memset(to, 0, settings::touched(bytes));
    } else {
      std::memcpy(to, from, settings::touched(bytes));
    }
  };
  // On one device it is read and written.
  enqueue(stream, {.name = name, .run = copy, .bytes = (name == kTransfer ? 1 : 2) * bytes});
  count("copies");
}

}  // namespace

extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return driver_call(__func__, [&] {
    *total = current().total_bytes;
    *free = *total - current().used_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return driver_call(__func__, [&] {
    CUctx_st& context = current();
    forbid_during_capture();
    require_value(bytes > 0, "the size is 0");
    count("device_allocations");
    if (bytes > context.total_bytes - context.used_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = std::bit_cast<CUdeviceptr>(allocate(Memory::kDevice, context, bytes));
    return CUDA_SUCCESS;
  });
}

// Like the real driver, it waits for the device that owns the memory, and for no other.
CUresult cuMemFree(CUdeviceptr address) {
  return driver_call(__func__, [&] {
    current();
    forbid_during_capture();
    run_all(owner_of(Memory::kDevice, pointer(address), 0));
    release(Memory::kDevice, pointer(address));
    count("device_frees");
  });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned flags) {
  return driver_call(__func__, [&] {
    constexpr unsigned kFlags =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    forbid_during_capture();
    require_value(bytes > 0 && (flags & ~kFlags) == 0, "the size is 0, or a flag is unknown");
    *start = allocate(Memory::kPinned, current(), bytes);
    count("pinned_allocations");
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* start, unsigned flags) {
  return driver_call(__func__, [&] {
    current();
    require_value(flags == 0, "flags must be 0");
    owner_of(Memory::kPinned, start, 1);
    *address = std::bit_cast<CUdeviceptr>(start);
  });
}

CUresult cuMemFreeHost(void* start) {
  return driver_call(__func__, [&] {
    current();
    forbid_during_capture();
    release(Memory::kPinned, start);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    require_on_device("the destination", pointer(to), bytes, 1);
    owner_of(Memory::kPinned, from, bytes);
    enqueue_copy(kTransfer, stream, pointer(to), from, bytes);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    require_on_device("the source", pointer(from), bytes, 1);
    owner_of(Memory::kPinned, to, bytes);
    enqueue_copy(kTransfer, stream, to, pointer(from), bytes);
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    require_on_device("the destination", pointer(to), bytes, 1);
    require_on_device("the source", pointer(from), bytes, 1);
    require_value(to + bytes <= from || from + bytes <= to, "source and destination overlap");
    enqueue_copy("a copy", stream, pointer(to), pointer(from), bytes);
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    require_value(&owner_of(Memory::kDevice, pointer(to), bytes) == &usable(to_context) &&
                      &owner_of(Memory::kDevice, pointer(from), bytes) == &usable(from_context),
                  "memory is not of the context given with it");
    const auto copy = [=] {
      open_memory(*to_context, pointer(to));
      open_memory(*from_context, pointer(from));
      std::memcpy(pointer(to), pointer(from), bytes);
      close_memory();
    };
    enqueue(stream, {"a copy between devices", copy});
    count("copies");
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    require_on_device("the destination", pointer(to), bytes, 1);
    const auto set = [=] { std::memset(pointer(to), value, settings::touched(bytes)); };
    enqueue(stream, {.name = "a memset", .run = set, .bytes = bytes});
  });
}

}  // extern "C"
}  // namespace stand_in

#include "machine/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <string>
#include <utility>

#include "machine/call.h"
#include "machine/context.h"

namespace stand_in {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kAlignment = 256;  // all that the driver promises
constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

struct Allocation {
  Memory kind;
  CUcontext owner;
  char* pages;
  size_t page_bytes;
  char* start;
  size_t bytes;
  bool poisoned = false;
  bool open = false;
  Allocation* next_open = nullptr;

  void make_accessible() {
    mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
    if (!std::exchange(poisoned, true)) std::memset(pages, kPoison, settings::touched(page_bytes));
    open = true;
  }
};

Allocation* first_open = nullptr;

std::map<const char*, Allocation>& allocations() {
  static auto* all = new std::map<const char*, Allocation>;
  return *all;
}

// The allocation whose pages hold the address.
Allocation* find(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  auto after = allocations().upper_bound(byte);
  if (after == allocations().begin()) return nullptr;
  Allocation& found = (--after)->second;
  return byte < found.pages + found.page_bytes ? &found : nullptr;
}

}  // namespace

void* allocate(Memory kind, CUctx_st& owner, size_t bytes) {
  const size_t page_bytes = round_up(bytes, kPage);
  void* mapped = mmap(nullptr, kPage + page_bytes + kPage, PROT_NONE, kReserved, -1, 0);
  require(mapped != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY, "the host has no addresses left");
  char* pages = static_cast<char*>(mapped) + kPage;
  char* start = pages + page_bytes - round_up(bytes, kAlignment);
  Allocation& added = allocations()[pages] = {kind, &owner, pages, page_bytes, start, bytes};
  if (kind == Memory::kPinned) {
    added.make_accessible();
  } else {
    owner.used_bytes += bytes;
  }
  return start;
}

void release(Memory kind, const void* start) {
  const Allocation* found = find(start);
  require(found && found->kind == kind && found->start == start, CUDA_ERROR_INVALID_VALUE,
          "the pointer is not that of a live allocation");
  if (kind == Memory::kDevice) found->owner->used_bytes -= found->bytes;
  char* pages = found->pages;
  require(mmap(pages, found->page_bytes, PROT_NONE, kReserved | MAP_FIXED, -1, 0) != MAP_FAILED,
          CUDA_ERROR_OPERATING_SYSTEM, "the host has no mappings left");
  allocations().erase(pages);
}

CUctx_st& owner_of(Memory kind, const void* start, size_t bytes) {
  const Allocation* found = find(start);
  require(found && found->kind == kind, CUDA_ERROR_INVALID_VALUE,
          kind == Memory::kDevice ? "a pointer is not to live device memory"
                                  : "a pointer is not to live pinned memory");
  const auto offset = static_cast<size_t>(static_cast<const char*>(start) - found->start);
  require(offset <= found->bytes && bytes <= found->bytes - offset, CUDA_ERROR_INVALID_VALUE,
          "a range goes past the end of its allocation");
  return *found->owner;
}

void require_on_device(const char* what, const void* start, size_t bytes, size_t alignment) {
  try {
    require(&owner_of(Memory::kDevice, start, bytes) == &current(), CUDA_ERROR_INVALID_VALUE,
            "it is on another device");
    require(reinterpret_cast<uintptr_t>(start) % alignment == 0, CUDA_ERROR_INVALID_VALUE,
            "it is less aligned than was promised or is required");
  } catch (const Misuse& misuse) {
    throw Misuse(static_cast<CUresult>(misuse.status), std::string(what) + ": " + misuse.what());
  }
}

bool open_memory(const CUctx_st& user, const void* address) {
  Allocation* found = find(address);
  if (!found || (found->owner != &user && !user.peers.contains(found->owner))) return false;
  if (!found->open) {
    found->make_accessible();
    found->next_open = std::exchange(first_open, found);
  }
  return true;
}

void close_memory() {
  for (; first_open; first_open = first_open->next_open) {
    mprotect(first_open->pages, first_open->page_bytes, PROT_NONE);
    first_open->open = false;
  }
}

}  // namespace stand_in

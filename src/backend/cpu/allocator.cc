#include "backend/cpu/allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/fork.h"
#include "base/memory_pressure.h"
#include "base/shape.h"

namespace mxrt::cpu {
namespace {

/// Up to here malloc is the faster cache.
constexpr int64_t kSmall = 1024;
/// From here on blocks are mapped, so that dropping one really returns it to the system.
constexpr int64_t kLarge = int64_t{128} * 1024;

/// Eight sizes for each power of two.
int64_t size_class(int64_t bytes) {
  return round_up(bytes, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes))) / 8);
}

std::byte* from_system(int64_t bytes) {
  if (bytes < kLarge) return static_cast<std::byte*>(std::aligned_alloc(64, bytes));
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(data);
}

void to_system(std::byte* data, int64_t bytes) {
  if (bytes < kLarge) {
    std::free(data);
  } else {
    munmap(data, bytes);
  }
}

[[noreturn]] void out_of_memory(int64_t bytes) {
  fail("out of memory on the CPU: could not allocate ", bytes, " bytes (", bytes >> 20,
       " MiB). Try smaller arrays or batches.");
}

}  // namespace

Allocator::Allocator() : mutex_(&new_fork_safe_mutex()) {}

std::byte* Allocator::allocate(int64_t bytes) {
  if (bytes <= kSmall) {
    void* data = std::malloc(std::max<int64_t>(bytes, 1));
    if (data == nullptr) out_of_memory(bytes);
    return static_cast<std::byte*>(data);
  }
  const int64_t size = size_class(bytes);
  std::unique_lock lock(*mutex_);
  std::byte* data = nullptr;
  // The block freed last is the likeliest to be in the processor's cache.
  if (auto [first, last] = ages_by_size_.equal_range(size); first != last) {
    data = by_age_.extract((--last)->second).mapped().data;
    ages_by_size_.erase(last);
    cached_ -= size;
  } else {
    // An array that grows, as a decoder's cache does, never comes back for its old sizes.
    while (cached_ > 0 && traffic_ - by_age_.begin()->second.freed_at > 2 * peak_) drop_oldest();
    data = from_system(size);
    if (data == nullptr) {
      shrink_cache_to(0);
      data = from_system(size);
    }
    if (data == nullptr) {
      lock.unlock();
      relieve_memory();
      lock.lock();
      shrink_cache_to(0);
      data = from_system(size);
    }
    if (data == nullptr) out_of_memory(bytes);
  }
  in_use_ += size;
  traffic_ += size;
  peak_ = std::max(peak_, in_use_);
  shrink_cache_to(peak_ + peak_ / 4 - in_use_);
  return data;
}

void Allocator::release(std::byte* data, int64_t bytes) {
  if (bytes <= kSmall) {
    std::free(data);
    return;
  }
  const int64_t size = size_class(bytes);
  const std::lock_guard lock(*mutex_);
  by_age_.emplace_hint(by_age_.end(), ++clock_, Block{data, size, traffic_});
  ages_by_size_.emplace(size, clock_);
  in_use_ -= size;
  cached_ += size;
}

int64_t Allocator::bytes_in_use() const {
  const std::lock_guard lock(*mutex_);
  return in_use_;
}

void Allocator::empty_cache() {
  const std::lock_guard lock(*mutex_);
  shrink_cache_to(0);
  peak_ = in_use_;
}

void Allocator::zero_lazily(std::byte* data, int64_t bytes) {
  if (bytes < kLarge || madvise(data, bytes, MADV_DONTNEED) != 0) std::memset(data, 0, bytes);
}

void Allocator::shrink_cache_to(int64_t bytes) {
  while (cached_ > bytes) drop_oldest();
}

void Allocator::drop_oldest() {
  const Block oldest = by_age_.extract(by_age_.begin()).mapped();
  ages_by_size_.erase(ages_by_size_.lower_bound(oldest.bytes));
  cached_ -= oldest.bytes;
  to_system(oldest.data, oldest.bytes);
}

}  // namespace mxrt::cpu

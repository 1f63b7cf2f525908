#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

namespace mxrt::cpu {

/// Keeps freed blocks for reuse, because fresh pages cost more than most kernels that fill them.
/// What it holds, in use or not, stays within a quarter more than the most that was ever in use.
/// When it must ask the system, it first gives back the blocks that have long lain idle.
class Allocator {
 public:
  Allocator();

  /// Throws if the memory cannot be had, even after its own cache and those of plans are emptied.
  std::byte* allocate(int64_t bytes);
  void release(std::byte* data, int64_t bytes);
  void empty_cache();
  int64_t bytes_in_use() const;
  static void zero_lazily(std::byte* data, int64_t bytes);

 private:
  struct Block {
    std::byte* data;
    int64_t bytes;
    /// What `traffic_` was when it was freed.
    int64_t freed_at;
  };

  void shrink_cache_to(int64_t bytes);
  void drop_oldest();

  std::mutex* mutex_;
  std::map<uint64_t, Block> by_age_;
  std::multimap<int64_t, uint64_t> ages_by_size_;
  uint64_t clock_ = 0;
  int64_t in_use_ = 0;
  int64_t cached_ = 0;
  int64_t peak_ = 0;
  /// All the bytes that have been handed out.
  int64_t traffic_ = 0;
};

}  // namespace mxrt::cpu

#include "backend/cuda/block_cache.h"

#include <algorithm>
#include <bit>

#include "base/shape.h"

namespace mxrt::cuda {
namespace {
constexpr int64_t kSmallest = 512;
constexpr int64_t kPage = int64_t{2} << 20;
}  // namespace

int64_t BlockCache::block_size(int64_t bytes) {
  const auto eighth = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return round_up(bytes, std::clamp(eighth, kSmallest, kPage));
}

std::byte* BlockCache::take(int64_t size) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.lower_bound({size, nullptr});
  if (found == kept_.end() || found->first - size > size / 8) return nullptr;
  const auto [actual, block] = kept_.extract(found).value();
  kept_bytes_ -= actual;
  count_in_use(actual);
  return block;
}

void BlockCache::adopt(std::byte* block, int64_t size) {
  const std::lock_guard lock(mutex_);
  sizes_[block] = size;
  count_in_use(size);
}

void BlockCache::give_back(std::byte* block) {
  const std::lock_guard lock(mutex_);
  const int64_t size = sizes_.at(block);
  kept_.emplace(size, block);
  kept_bytes_ += size;
  in_use_ -= size;
}

bool BlockCache::is_bloated() {
  const std::lock_guard lock(mutex_);
  return kept_bytes_ > 2 * peak_ + 128 * kPage;
}

std::vector<std::byte*> BlockCache::drain() {
  const std::lock_guard lock(mutex_);
  std::vector<std::byte*> blocks;
  for (const auto& [size, block] : kept_) {
    blocks.push_back(block);
    sizes_.erase(block);
  }
  kept_.clear();
  kept_bytes_ = 0;
  return blocks;
}

void BlockCache::count_in_use(int64_t size) {
  in_use_ += size;
  peak_ = std::max(peak_, in_use_);
}

}  // namespace mxrt::cuda

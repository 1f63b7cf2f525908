#include "runtime/call/plan_cache.h"

#include <algorithm>
#include <utility>

#include "base/fork.h"

namespace mxrt {
namespace {

std::mutex& mutex() {
  static std::mutex& instance = new_fork_safe_mutex();
  return instance;
}

constexpr int64_t kMostBytesUsedOnce = int64_t{8} << 20;
constexpr int64_t kMostBytesReused = int64_t{512} << 20;
/// Of each kind, however large: for training and for validation, say.
constexpr size_t kFewest = 2;

}  // namespace

PlanCache::PlanCache(std::vector<uint64_t> parameters, size_t capacity)
    : capacity_(capacity), parameters_(std::move(parameters)) {}

PlanCache& PlanCache::eager() {
  static auto* const instance = new PlanCache;
  return *instance;
}

std::shared_ptr<const Specialization> PlanCache::find(std::string_view key) {
  const std::lock_guard lock(mutex());
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  Entry& entry = *found->second;
  reused_.splice(reused_.begin(), entry.reused ? reused_ : used_once_, found->second);
  if (!std::exchange(entry.reused, true)) {
    used_once_bytes_ -= entry.bytes;
    reused_bytes_ += entry.bytes;
  }
  return entry.plan;
}

void PlanCache::insert(std::string key, std::shared_ptr<const Specialization> plan, int64_t bytes) {
  const std::hash<std::string> hash;
  Entries evicted;  // destroyed after the lock is gone, since freeing memory takes another
  const std::lock_guard lock(mutex());
  if (by_key_.contains(key)) return;
  const bool reused = std::ranges::find(dropped_, hash(key)) != dropped_.end();
  Entries& entries = reused ? reused_ : used_once_;
  entries.push_front({std::move(key), std::move(plan), bytes, reused});
  by_key_.emplace(entries.front().key, entries.begin());
  (reused ? reused_bytes_ : used_once_bytes_) += bytes;

  const auto drop_last = [&](Entries& from, int64_t& total) {
    total -= from.back().bytes;
    by_key_.erase(from.back().key);
    dropped_.push_back(hash(from.back().key));
    if (dropped_.size() > capacity_) dropped_.pop_front();
    evicted.splice(evicted.end(), from, std::prev(from.end()));
  };
  while (used_once_bytes_ > kMostBytesUsedOnce && used_once_.size() > kFewest)
    drop_last(used_once_, used_once_bytes_);
  while (reused_bytes_ > kMostBytesReused && reused_.size() > kFewest)
    drop_last(reused_, reused_bytes_);
  if (by_key_.size() <= capacity_) return;
  // New plans always have half the places, so that they last until their second use.
  if (used_once_.size() > capacity_ / 2) return drop_last(used_once_, used_once_bytes_);
  drop_last(reused_, reused_bytes_);
}

size_t PlanCache::size() const {
  const std::lock_guard lock(mutex());
  return by_key_.size();
}

}  // namespace mxrt

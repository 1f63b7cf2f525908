#include "runtime/call/plan_cache.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/fork.h"
#include "base/memory_pressure.h"

namespace mxrt {
namespace {

std::mutex& mutex() {
  static std::mutex& instance = new_fork_safe_mutex();
  return instance;
}

std::unordered_set<PlanCache*>& all_caches() {
  static auto* const instance = new std::unordered_set<PlanCache*>;
  return *instance;
}

constexpr int64_t kMostBytesUsedOnce = int64_t{8} << 20;
constexpr int64_t kMostBytesReused = int64_t{512} << 20;
/// Of each kind, however large: for training and for validation, say.
constexpr size_t kFewest = 2;

}  // namespace

PlanCache::PlanCache(std::vector<uint64_t> parameters, size_t capacity)
    : capacity_(capacity), parameters_(std::move(parameters)) {
  set_memory_relief(empty_all);
  const std::lock_guard lock(mutex());
  all_caches().insert(this);
}

PlanCache::~PlanCache() {
  const std::lock_guard lock(mutex());
  all_caches().erase(this);
}

void PlanCache::empty_all() {
  Entries evicted;  // destroyed after the lock is gone
  const std::lock_guard lock(mutex());
  for (PlanCache* cache : all_caches()) {
    cache->by_key_.clear();
    evicted.splice(evicted.end(), cache->used_once_);
    evicted.splice(evicted.end(), cache->reused_);
    cache->used_once_bytes_ = cache->reused_bytes_ = 0;
  }
}

struct PlanCache::Pending {
  std::once_flag made;
  std::shared_ptr<const Specialization> plan;
};

std::shared_ptr<const Specialization> PlanCache::find_or_make(std::string key,
                                                              const std::function<Made()>& make) {
  std::unique_lock lock(mutex());
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second->plan;
  const std::shared_ptr<Pending> pending =
      pending_.emplace(key, std::make_shared<Pending>()).first->second;
  lock.unlock();
  const auto forget = [&](PlanCache* self) {
    const std::lock_guard relocked(mutex());
    if (const auto found = self->pending_.find(key);
        found != self->pending_.end() && found->second == pending)
      self->pending_.erase(found);
  };
  const std::unique_ptr<PlanCache, decltype(forget)> at_end(this, forget);
  std::call_once(pending->made, [&] {
    const auto [plan, bytes] = make();
    insert(key, pending->plan = plan, bytes);
  });
  return pending->plan;
}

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

void PlanCache::erase(std::string_view key) {
  Entries evicted;
  const std::lock_guard lock(mutex());
  const auto found = by_key_.extract(key);
  if (!found) return;
  const Entry& entry = *found.mapped();
  (entry.reused ? reused_bytes_ : used_once_bytes_) -= entry.bytes;
  evicted.splice(evicted.end(), entry.reused ? reused_ : used_once_, found.mapped());
}

size_t PlanCache::size() const {
  const std::lock_guard lock(mutex());
  return by_key_.size();
}

}  // namespace mxrt

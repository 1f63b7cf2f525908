#include "runtime/plan_cache.h"

#include <atomic>

#include "base/fork.h"

namespace mxrt {
namespace {

std::mutex& mutex() {
  static std::mutex& instance = new_fork_safe_mutex();
  return instance;
}

std::atomic<uint64_t> caches_made = 0;

}  // namespace

PlanCache::PlanCache(size_t capacity, std::vector<bool> stable_inputs)
    : capacity_(capacity), stable_inputs_(std::move(stable_inputs)), id_(++caches_made) {}

PlanCache& PlanCache::eager() {
  static auto* const instance = new PlanCache(2048);
  return *instance;
}

std::shared_ptr<const Specialization> PlanCache::find(std::string_view key) {
  const std::lock_guard lock(mutex());
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  recent_first_.splice(recent_first_.begin(), recent_first_, found->second);
  return found->second->second;
}

void PlanCache::insert(std::string key, std::shared_ptr<const Specialization> plan) {
  Entries evicted;  // destroyed after the lock is gone, since freeing memory takes another
  const std::lock_guard lock(mutex());
  if (by_key_.contains(key)) return;
  recent_first_.emplace_front(std::move(key), std::move(plan));
  by_key_.emplace(recent_first_.front().first, recent_first_.begin());
  if (recent_first_.size() > capacity_) {
    by_key_.erase(recent_first_.back().first);
    evicted.splice(evicted.end(), recent_first_, std::prev(recent_first_.end()));
  }
}

size_t PlanCache::size() const {
  const std::lock_guard lock(mutex());
  return recent_first_.size();
}

}  // namespace mxrt

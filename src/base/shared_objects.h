#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "base/fork.h"

namespace mxrt {

/// Finds the objects that someone still owns, so that equal ones are made once. It owns none, and
/// so is bounded by whatever bounds their owners. It must last as long as the process.
template <class T>
class SharedObjects {
 public:
  /// `make` runs without the lock, so threads that ask at once may each make one.
  std::shared_ptr<T> find_or_make(size_t hash, const auto& suits, const auto& make) {
    for (std::shared_ptr<T>& candidate : candidates(hash)) {
      if (candidate && suits(*candidate)) return std::move(candidate);
    }
    std::shared_ptr<T> made = make();
    const std::lock_guard lock(*mutex_);
    if (known_.size() >= next_sweep_) {
      erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * known_.size() + 64;
    }
    known_.emplace(hash, made);
    return made;
  }

 private:
  std::vector<std::shared_ptr<T>> candidates(size_t hash) {
    std::vector<std::shared_ptr<T>> found;
    const std::lock_guard lock(*mutex_);
    for (auto [entry, end] = known_.equal_range(hash); entry != end;) {
      entry = found.emplace_back(entry->second.lock()) ? std::next(entry) : known_.erase(entry);
    }
    return found;
  }

  std::mutex* mutex_ = &new_fork_safe_mutex();
  std::unordered_multimap<size_t, std::weak_ptr<T>> known_;
  size_t next_sweep_ = 0;
};

}  // namespace mxrt

#pragma once

#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace mxrt {

struct Specialization;

/// The plans of one family of functions. When it is full, the one used longest ago makes room.
class PlanCache {
 public:
  /// `stable_inputs` marks those that are parameters, so that work on them alone is kept.
  explicit PlanCache(size_t capacity, std::vector<bool> stable_inputs = {});

  /// The cache that all eager operators share.
  static PlanCache& eager();

  std::shared_ptr<const Specialization> find(std::string_view key);
  void insert(std::string key, std::shared_ptr<const Specialization> plan);
  size_t size() const;

  bool is_stable(size_t input) const {
    return input < stable_inputs_.size() && stable_inputs_[input];
  }
  /// Different for every cache.
  uint64_t id() const { return id_; }

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<const Specialization>>>;

  size_t capacity_;
  std::vector<bool> stable_inputs_;
  uint64_t id_;
  Entries recent_first_;
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
};

}  // namespace mxrt

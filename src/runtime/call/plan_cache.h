#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace mxrt {

struct Specialization;

/// The plans of one family of functions, bounded in number and in bytes. The one used longest ago
/// makes room. Those that have been used only once get little, since most shapes never come back.
class PlanCache {
 public:
  /// `parameters` has each input's `Interface::Input::parameter`.
  explicit PlanCache(std::vector<uint64_t> parameters = {}, size_t capacity = 2048);
  ~PlanCache();
  PlanCache(const PlanCache&) = delete;
  PlanCache& operator=(const PlanCache&) = delete;

  /// The cache that all eager operators share.
  static PlanCache& eager();

  std::shared_ptr<const Specialization> find(std::string_view key);
  struct Made {
    std::shared_ptr<const Specialization> plan;
    int64_t bytes;
  };
  /// Of the threads that ask for a key at once, one calls `make`.
  std::shared_ptr<const Specialization> find_or_make(std::string key,
                                                     const std::function<Made()>& make);
  void erase(std::string_view key);
  size_t size() const;

  std::span<const uint64_t> parameters() const { return parameters_; }
  uint64_t parameter(size_t input) const {
    return input < parameters_.size() ? parameters_[input] : 0;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Specialization> plan;
    int64_t bytes;
    bool reused;
  };
  using Entries = std::list<Entry>;
  struct Pending;

  void insert(std::string key, std::shared_ptr<const Specialization> plan, int64_t bytes);
  /// Has every cache let go of its plans, and so of their packed weights.
  static void empty_all();

  size_t capacity_;
  std::vector<uint64_t> parameters_;
  /// The latest first.
  Entries used_once_, reused_;
  int64_t used_once_bytes_ = 0;
  int64_t reused_bytes_ = 0;
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
  std::unordered_map<std::string, std::shared_ptr<Pending>> pending_;
  /// The hashes of the keys that were dropped last. One that comes back counts as reused.
  std::deque<size_t> dropped_;
};

}  // namespace mxrt

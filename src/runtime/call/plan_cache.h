#pragma once

#include <deque>
#include <list>
#include <memory>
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

  /// The cache that all eager operators share.
  static PlanCache& eager();

  std::shared_ptr<const Specialization> find(std::string_view key);
  void insert(std::string key, std::shared_ptr<const Specialization> plan, int64_t bytes);
  size_t size() const;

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

  size_t capacity_;
  std::vector<uint64_t> parameters_;
  /// The latest first.
  Entries used_once_, reused_;
  int64_t used_once_bytes_ = 0;
  int64_t reused_bytes_ = 0;
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
  /// The hashes of the keys that were dropped last. One that comes back counts as reused.
  std::deque<size_t> dropped_;
};

}  // namespace mxrt

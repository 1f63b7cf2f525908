#pragma once

#include <map>
#include <mutex>
#include <variant>

#include "distributed/world.h"

namespace mxrt::kvstore {

/// A store's keys are all of one kind.
using Key = std::variant<int64_t, std::string>;
/// A key comes once for each device.
using Items = std::vector<std::pair<Key, NDArray>>;

/// Arrays by key, into which the devices of one process push sums. Nothing here is recorded.
class Store {
 public:
  /// "local" sums on the CPU, "device" on the first device that sends an array, and "nccl" on all
  /// its GPUs at once. With "dist_sync" the sums span the ranks too. Each of those holds every key,
  /// and all must make the same calls of `init`, `share` and those that sum.
  explicit Store(std::string type);

  const std::string& type() const { return type_; }
  bool spans_ranks() const { return type_.starts_with("dist"); }
  const distributed::Place& place() const;
  /// Rounds what is pushed to 0 or ±threshold, and adds what that leaves out to the next push.
  void set_compression(const std::map<std::string, std::string>& settings);

  /// Gives a new key a copy of the array.
  void init(const Key& key, const NDArray& array);
  /// The same whether or not the key is new. Without `copy`, changes pass both ways.
  void assign(const Key& key, const NDArray& array, bool copy);
  /// Gives every rank the first one's value. `label` stands for the key in later messages.
  void share(const Key& key, std::string label = {});
  /// A key that is a number, or else how many keys came before it.
  int64_t number_of(const Key& key);

  struct Sum {
    Key key;
    NDArray sum;
    /// On the same device, for an optimizer to change.
    NDArray stored;
  };
  /// With `in_place`, what was pushed may be overwritten.
  std::vector<Sum> reduce(const Items& pushed, bool in_place = false);
  /// Leaves each key's sum in its targets, and the stored arrays as they are.
  void all_reduce(const Items& pushed, const Items& targets);
  /// Replaces the stored arrays by the sums.
  void push(const Items& pushed);
  void pull(const Key& key, NDArray target);
  /// Both are row_sparse. `target` then has no other rows.
  void pull_rows(const Key& key, const NDArray& target, const NDArray& rows);

 private:
  struct Entry {
    NDArray array;
    int64_t number = 0;
    /// What compression has yet to send, by the sender's place in a push.
    std::vector<NDArray> owed{};
    std::string label{};
  };

  Context home_for(const NDArray& array) const;
  Entry& entry_like(const Key& key, const NDArray& array);
  NDArray sum_of_devices(std::vector<NDArray> parts, Entry& entry, bool in_place) const;
  void sum_over_ranks(std::vector<Sum>& sums, const std::vector<size_t>& senders, bool in_place);
  NDArray compressed(const NDArray& gradient, NDArray& owed) const;

  std::string type_;
  std::optional<double> threshold_;
  std::recursive_mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace mxrt::kvstore

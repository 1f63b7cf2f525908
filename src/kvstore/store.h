#pragma once

#include <map>
#include <mutex>
#include <variant>

#include "runtime/ndarray.h"

namespace mxrt::kvstore {

/// A store's keys are all of one kind.
using Key = std::variant<int64_t, std::string>;
/// A key comes once for each device.
using Items = std::vector<std::pair<Key, NDArray>>;

/// Arrays by key, into which the devices of one process push sums. Nothing here is recorded.
class Store {
 public:
  /// "local" sums on the CPU, and "device" on the first device that sends an array.
  explicit Store(std::string type);

  const std::string& type() const { return type_; }
  /// Rounds what is pushed to 0 or ±threshold, and adds what that leaves out to the next push.
  void set_compression(const std::map<std::string, std::string>& settings);

  /// Gives a new key a copy of the array.
  void init(const Key& key, const NDArray& array);
  /// The same whether or not the key is new. Without `copy`, changes pass both ways.
  void assign(const Key& key, const NDArray& array, bool copy);
  /// A key that is a number, or else how many keys came before it.
  int64_t number_of(const Key& key);

  struct Sum {
    Key key;
    NDArray sum;
    /// On the same device, for an optimizer to change.
    NDArray stored;
  };
  std::vector<Sum> reduce(const Items& pushed);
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
  };

  Context home_for(const NDArray& array) const;
  Entry& entry_like(const Key& key, const NDArray& array);
  NDArray compressed(const NDArray& gradient, NDArray& owed) const;

  std::string type_;
  std::optional<double> threshold_;
  std::recursive_mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace mxrt::kvstore

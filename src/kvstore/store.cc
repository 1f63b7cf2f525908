#include "kvstore/store.h"

#include <algorithm>
#include <bit>

#include "base/suggest.h"
#include "runtime/compute.h"
#include "runtime/invoke.h"
#include "runtime/sparse/pattern.h"
#include "runtime/state.h"

namespace mxrt::kvstore {
namespace {

std::string quoted(const Key& key) {
  const auto* name = std::get_if<std::string>(&key);
  return name != nullptr ? join_text("'", *name, "'") : to_text(std::get<int64_t>(key));
}

NDArray on(Context context, const NDArray& array) {
  return array.context() == context ? array : copy_to(array, context);
}

}  // namespace

Store::Store(std::string type) : type_(std::move(type)) {
  std::transform(type_.begin(), type_.end(), type_.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (type_.starts_with("dist") || type_ == "nccl") {
    fail_as(ErrorKind::kNotImplemented, "the store '", type_,
            "' is not available yet. This version trains in one process: use 'device' or 'local'.");
  }
  const std::vector<std::string_view> known{"device", "local", "local_allreduce_cpu",
                                            "local_allreduce_device", "local_update_cpu"};
  if (std::find(known.begin(), known.end(), type_) == known.end())
    fail_as(ErrorKind::kValue, "no store is called '", type_, "'. Built in are ", listed(known));
}

Context Store::home_for(const NDArray& array) const {
  return type_.ends_with("device") ? array.context() : Context();
}

void Store::set_compression(const std::map<std::string, std::string>& settings) {
  require(type_.ends_with("device"), "gradient compression is for the store 'device', not '", type_,
          "'");
  double threshold = 0.5;
  for (const auto& setting : settings) {
    const std::string& name = setting.first;
    require(name == "type" || name == "threshold",
            "gradient compression takes type and threshold, not '", name, "'");
    if (name == "threshold") blaming([&] { ops::assign(&threshold, setting.second); }, name);
  }
  const std::string type = settings.contains("type") ? settings.at("type") : "";
  require(type == "2bit", "gradient compression has type '2bit', not '", type, "'");
  require(threshold > 0, "gradient compression needs a threshold above 0, not ", threshold);
  const std::lock_guard lock(mutex_);
  threshold_ = threshold;
  for (auto& entry : entries_) entry.second.owed.clear();
}

void Store::init(const Key& key, const NDArray& array) {
  const std::lock_guard lock(mutex_);
  require(!entries_.contains(key), "KVStore: ", quoted(key), " is initialized twice");
  const Key& other = entries_.empty() ? key : entries_.begin()->first;
  require(other.index() == key.index(), "KVStore: keys such as ", quoted(other), " and ",
          quoted(key), " cannot be mixed");
  assign(key, array, true);
}

void Store::assign(const Key& key, const NDArray& array, bool copy) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  NDArray kept = copy ? copy_to(array, home_for(array)) : array.detached();
  entries_.try_emplace(key, Entry{{}, std::ssize(entries_)}).first->second.array = std::move(kept);
}

int64_t Store::number_of(const Key& key) {
  const std::lock_guard lock(mutex_);
  return key.index() == 0 ? std::get<int64_t>(key) : entries_.at(key).number;
}

Store::Entry& Store::entry_like(const Key& key, const NDArray& array) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) fail("KVStore: there is no key ", quoted(key), ". Call init first.");
  const Shape& shape = found->second.array.shape();
  if (shape != array.shape())
    fail("KVStore: ", quoted(key), " has shape ", shape, ", but got ", array.shape());
  return found->second;
}

NDArray Store::compressed(const NDArray& gradient, NDArray& owed) const {
  require(!gradient.is_sparse(), "gradient compression is for dense arrays");
  const NDArray due = owed ? sum_of(gradient, on(gradient.context(), owed)) : gradient;
  const NDArray sent = compute("compressing a gradient", {due},
                               {std::bit_cast<int64_t>(*threshold_)}, [&](const ir::Values& in) {
                                 const ir::Value large = greater_equal(abs(in[0]), *threshold_);
                                 return sign(in[0]) * large * *threshold_;
                               });
  owed = invoke("elemwise_sub", {due, sent})[0];
  return sent;
}

std::vector<Store::Sum> Store::reduce(const Items& pushed) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  std::vector<Sum> sums;
  std::map<Key, std::vector<NDArray>> parts;
  for (const auto& [key, array] : pushed) {
    entry_like(key, array);
    if (!parts.contains(key)) sums.push_back({key, {}, {}});
    parts[key].push_back(array);
  }
  for (auto& [key, sum, stored] : sums) {
    Entry& entry = entries_.at(key);
    std::vector<NDArray>& arrays = parts[key];
    // Values are often initialized from the CPU, and then pushed from GPUs.
    const Context home = home_for(arrays[0]);
    if (home.type == DeviceType::kGpu && entry.array.context().type != DeviceType::kGpu)
      entry.array = copy_to(entry.array, home);
    stored = entry.array;
    entry.owed.resize(std::max(entry.owed.size(), arrays.size()));
    for (size_t i = 0; i < arrays.size(); ++i)
      arrays[i] =
          on(stored.context(), threshold_ ? compressed(arrays[i], entry.owed[i]) : arrays[i]);
    sum = arrays.size() == 1 ? arrays[0].detached() : invoke("add_n", arrays)[0];
  }
  return sums;
}

void Store::push(const Items& pushed) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  const std::vector<Sum> sums = reduce(pushed);
  std::map<Key, int> senders;
  for (const auto& item : pushed) ++senders[item.first];
  for (const auto& [key, sum, stored] : sums)
    entries_.at(key).array = senders[key] == 1 ? copy_to(sum, sum.context()) : sum;
}

void Store::pull(const Key& key, NDArray target) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  const NDArray& stored = entry_like(key, target).array;
  if (!stored.same_memory(target)) copy_into(target, with_dtype(stored, target.dtype()));
}

void Store::pull_rows(const Key& key, const NDArray& target, const NDArray& rows) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  const NDArray& stored = entry_like(key, target).array;
  require(stored.storage_type() == StorageType::kRowSparse &&
              target.storage_type() == StorageType::kRowSparse,
          "KVStore: row_sparse_pull is between row_sparse arrays, but ", quoted(key), " is ",
          sparse::name_of(stored.storage_type()), " and out is ",
          sparse::name_of(target.storage_type()));
  Ints wanted = download_integers(rows);
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  NDArray into = target;
  copy_into(into, invoke("_sparse_retain", {stored, upload(wanted, stored.context())})[0]);
}

}  // namespace mxrt::kvstore

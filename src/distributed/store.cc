#include "distributed/store.h"

#include <algorithm>
#include <bit>
#include <set>

#include "base/suggest.h"
#include "distributed/collectives.h"
#include "runtime/call/compute.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

namespace mxrt::kvstore {
namespace {

std::string quoted(const Key& key) {
  const auto* name = std::get_if<std::string>(&key);
  return name != nullptr ? join_text("'", *name, "'") : to_text(std::get<int64_t>(key));
}

NDArray on(Context context, const NDArray& array) {
  return array.context() == context ? array : copy_to(array, context);
}

bool are_dense_on_separate_gpus(const std::vector<NDArray>& arrays) {
  std::set<int> gpus;
  for (const NDArray& array : arrays) {
    if (array.context().type == DeviceType::kGpu && !array.is_sparse() && array.bytes() > 0 &&
        array.dtype() == arrays[0].dtype())
      gpus.insert(array.context().id);
  }
  return gpus.size() == arrays.size() && gpus.size() > 1;
}

}  // namespace

Store::Store(std::string type) : type_(std::move(type)) {
  std::transform(type_.begin(), type_.end(), type_.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (spans_ranks() && type_.find("async") != std::string::npos) {
    fail_as(ErrorKind::kNotImplemented, "the store '", type_,
            "' needs parameter servers, which mxrt does not have. Use 'dist_sync'.");
  }
  const std::vector<std::string_view> known{
      "device",           "dist",  "dist_device_sync",    "dist_sync",
      "dist_sync_device", "local", "local_allreduce_cpu", "local_allreduce_device",
      "local_update_cpu", "nccl"};
  if (std::find(known.begin(), known.end(), type_) == known.end())
    fail_as(ErrorKind::kValue, "no store is called '", type_, "'. Built in are ", listed(known));
  if (spans_ranks()) distributed::join();
}

const distributed::Place& Store::place() const {
  static const distributed::Place kAlone;
  return spans_ranks() ? distributed::join() : kAlone;
}

Context Store::home_for(const NDArray& array) const {
  const bool on_host = type_.starts_with("local") && !type_.ends_with("device");
  return on_host ? Context() : array.context();
}

void Store::set_compression(const std::map<std::string, std::string>& settings) {
  require(type_.ends_with("device") || spans_ranks(),
          "gradient compression is for the stores 'device' and 'dist_sync', not '", type_, "'");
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
  share(key);
}

void Store::share(const Key& key, std::string label) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(key);
  entry.label = std::move(label);
  if (spans_ranks()) distributed::broadcast({entry.array, "key " + quoted(key), entry.label}, 0);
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

NDArray Store::sum_of_devices(std::vector<NDArray> parts, Entry& entry, bool in_place) const {
  // Values are often initialized from the CPU, and then pushed from GPUs.
  const Context home = home_for(parts[0]);
  if (home.type == DeviceType::kGpu && entry.array.context().type != DeviceType::kGpu)
    entry.array = copy_to(entry.array, home);
  if (type_ == "nccl" && are_dense_on_separate_gpus(parts)) {
    std::vector<NDArray> sums;
    for (const NDArray& part : parts)
      sums.push_back(in_place ? part.detached() : NDArray(part.type(), part.context()));
    distributed::sum_over_gpus(parts, sums);
    return on(entry.array.context(), sums[0]);
  }
  entry.owed.resize(std::max(entry.owed.size(), parts.size()));
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] =
        on(entry.array.context(), threshold_ ? compressed(parts[i], entry.owed[i]) : parts[i]);
  return parts.size() == 1 ? parts[0].detached() : invoke("add_n", parts)[0];
}

void Store::sum_over_ranks(std::vector<Sum>& sums, const std::vector<size_t>& senders,
                           bool in_place) {
  // Compressed gradients travel as counts of thresholds, in a byte each where that holds them.
  const auto travels_as_counts = [&](size_t i) {
    return threshold_ && senders[i] * place().size <= std::numeric_limits<int8_t>::max();
  };
  const double unit = threshold_.value_or(1);
  std::vector<distributed::Named> sent;
  std::vector<NDArray> totals;
  for (size_t i = 0; i < sums.size(); ++i) {
    NDArray own = sums[i].sum;
    if (travels_as_counts(i)) {
      own = compute(
          "counting thresholds", {own}, {std::bit_cast<int64_t>(unit)},
          [&](const ir::Values& in) { return cast(round(widen(in[0]) / unit), DType::kInt8); });
    }
    sent.push_back({own, "key " + quoted(sums[i].key), entries_.at(sums[i].key).label});
    if (own.is_sparse()) {
      totals.push_back(sparse::zeros(own.storage_type(), own.type(), own.context()));
    } else {
      const bool is_ours = in_place || senders[i] > 1 || threshold_;
      totals.push_back(is_ours ? own : NDArray(own.type(), own.context()));
    }
  }
  distributed::all_reduce(sent, totals);
  for (size_t i = 0; i < sums.size(); ++i) {
    const DType dtype = std::exchange(sums[i].sum, totals[i]).dtype();
    if (!travels_as_counts(i)) continue;
    sums[i].sum = compute("counted thresholds", {totals[i]},
                          {std::bit_cast<int64_t>(unit), static_cast<int64_t>(dtype)},
                          [&](const ir::Values& in) { return cast(in[0], dtype) * unit; });
  }
}

std::vector<Store::Sum> Store::reduce(const Items& pushed, bool in_place) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  std::vector<Sum> sums;
  std::map<Key, std::vector<NDArray>> parts;
  for (const auto& [key, array] : pushed) {
    entry_like(key, array);
    if (!parts.contains(key)) sums.push_back({key, {}, {}});
    parts[key].push_back(array);
  }
  std::vector<size_t> senders;
  for (auto& [key, sum, stored] : sums) {
    sum = sum_of_devices(parts[key], entries_.at(key), in_place);
    stored = entries_.at(key).array;
    senders.push_back(parts[key].size());
  }
  if (spans_ranks()) sum_over_ranks(sums, senders, in_place);
  return sums;
}

void Store::all_reduce(const Items& pushed, const Items& targets) {
  const Unrecorded unrecorded;
  std::map<Key, std::vector<NDArray>> holders;
  for (const auto& [key, array] : pushed) holders[key].push_back(array);
  for (auto& [key, arrays] : holders) {
    if (type_ != "nccl" || !are_dense_on_separate_gpus(arrays)) arrays.clear();
  }
  for (const Sum& sum : reduce(pushed, true)) holders[sum.key].push_back(sum.sum);
  for (auto [key, target] : targets) {
    const std::vector<NDArray>& sums = holders.at(key);
    const auto is_target = [&to = target](const NDArray& sum) { return sum.same_memory(to); };
    if (std::ranges::none_of(sums, is_target))
      copy_into(target, with_dtype(sums.back(), target.dtype()));
  }
}

void Store::push(const Items& pushed) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  const std::vector<Sum> sums = reduce(pushed);
  std::map<Key, int> senders;
  for (const auto& item : pushed) ++senders[item.first];
  for (const auto& [key, sum, stored] : sums)
    entries_.at(key).array =
        senders[key] == 1 && !spans_ranks() ? copy_to(sum, sum.context()) : sum;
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

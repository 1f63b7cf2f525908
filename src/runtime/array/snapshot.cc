#include "runtime/array/snapshot.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fork.h"
#include "runtime/autograd/aliases.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

namespace mxrt {
namespace {

thread_local const std::vector<NDArray>* live_arrays = nullptr;

/// Guards every Storage::snapshots, and the handles in them.
std::mutex& mutex() {
  static std::mutex& instance = new_fork_safe_mutex();
  return instance;
}

bool is_live(const NDArray& array) {
  const auto is_same = [&](const NDArray& live) { return live.same_memory(array); };
  return live_arrays != nullptr && std::ranges::any_of(*live_arrays, is_same);
}

NDArray unrecorded_copy(const NDArray& array) {
  const Unrecorded unrecorded;
  return copy_of(array);
}

/// `contents` in the place of `model` on the tape.
NDArray standing_for(const NDArray& model, const NDArray& contents) {
  NDArray result = contents.detached();
  result.set_entry(model.entry());
  return result;
}

/// False where that cannot be told at once.
bool have_same_contents(const NDArray& a, const NDArray& b) {
  if (a.type() != b.type() || !a.backend().is_host()) return false;
  bool same = false;
  engine::Engine::get().try_run({std::array{a.region(), b.region()}, {}}, [&] {
    same = std::equal(a.data(), a.data() + a.bytes(), b.data());
  });
  return same;
}

/// A copy. The last one serves again if nothing has changed, as for the weight of a recurrence.
NDArray copy_now(const NDArray& array) {
  std::unique_lock lock(mutex());
  const std::shared_ptr<NDArray> last = array.storage().last_copied_snapshot.lock();
  const NDArray earlier = last ? *last : NDArray();
  lock.unlock();
  return earlier && have_same_contents(array, earlier) ? earlier : unrecorded_copy(array);
}

/// Needs the lock.
void watch(const std::shared_ptr<NDArray>& handle) {
  Storage& storage = handle->storage();
  auto& all = storage.snapshots;
  if (all.size() == all.capacity()) {
    erase_if(all, [](const auto& snapshot) { return snapshot.expired(); });
    all.reserve(2 * all.size());
  }
  all.emplace_back(handle);
  storage.has_snapshots = true;
}

/// A snapshot, and what it showed when the lock was last held.
struct Endangered {
  std::shared_ptr<NDArray> handle;
  NDArray contents;

  int64_t begin() const { return contents.first_element(); }
  int64_t end() const { return begin() + contents.type().size(); }
};

/// Those that overlap share a copy, as the steps of a recurrence share its weight.
void copy_contents(const NDArray& whole, std::vector<Endangered>& all) {
  std::ranges::sort(all, {}, &Endangered::begin);
  for (auto first = all.begin(), last = first; first != all.end();) {
    const int64_t begin = first->begin();
    int64_t end = begin;
    for (; last != all.end() && last->begin() <= end; ++last) end = std::max(end, last->end());
    const NDArray copy = unrecorded_copy(whole.view(begin, {end - begin}));
    for (; first != last; ++first) {
      const NDArray& old = first->contents;
      first->contents = standing_for(old, copy.view(first->begin() - begin, old.shape()));
    }
  }
}

}  // namespace

struct Snapshot::Sparse {
  TensorType type;
  StorageType storage_type;
  sparse::PatternPointer pattern;
  TapeEntry entry;
};

Snapshot::Snapshot(const NDArray& array) {
  if (array.is_sparse()) {
    const auto [values, pattern] = sparse::stored_parts(array);
    dense_ = Snapshot(values).dense_;
    sparse_ = std::make_shared<Sparse>(array.type(), array.storage_type(), pattern, array.entry());
    return;
  }
  dense_ = std::make_shared<NDArray>(array);
  dense_->set_last_write_seen(NDArray::kDetached);
  if (is_live(array)) return;
  // A borrower writes without notice. And a storage that owns part of the tape must not be owned
  // by the tape in turn.
  const bool copies = array.storage().loans > 0 || holds_recorded_calls(array);
  if (copies) *dense_ = standing_for(array, copy_now(array));
  const std::lock_guard lock(mutex());
  if (copies) array.storage().last_copied_snapshot = dense_;
  watch(dense_);
}

NDArray Snapshot::get() const {
  std::unique_lock lock(mutex());
  NDArray dense = *dense_;
  lock.unlock();
  if (!sparse_) return dense;
  const auto contents = std::make_shared<SparseContents>();
  contents->parts = {dense, sparse_->pattern};
  NDArray array(sparse_->type, dense.context(), sparse_->storage_type, contents);
  array.set_entry(sparse_->entry);
  return array;
}

std::vector<Snapshot> snapshots_of(const std::vector<NDArray>& arrays) {
  return {arrays.begin(), arrays.end()};
}

std::vector<NDArray> contents_of(const std::vector<Snapshot>& snapshots) {
  std::vector<NDArray> arrays;
  arrays.reserve(snapshots.size());
  for (const Snapshot& snapshot : snapshots) arrays.push_back(snapshot.get());
  return arrays;
}

void preserve_snapshots(const NDArray& array) {
  Storage& storage = array.storage();
  std::vector<Endangered> all;
  {
    const std::lock_guard lock(mutex());
    for (const auto& snapshot : storage.snapshots) {
      if (const auto handle = snapshot.lock()) all.push_back({handle, *handle});
    }
  }
  if (!all.empty()) copy_contents(array.whole(), all);  // it may take long, or wait for a fork
  const std::lock_guard lock(mutex());
  for (Endangered& snapshot : all) {
    if (&snapshot.handle->storage() != &storage) continue;  // another writer was quicker
    std::swap(*snapshot.handle, snapshot.contents);
    // A Python operator may write to what it is given.
    watch(snapshot.handle);
  }
  storage.snapshots.clear();
  storage.has_snapshots = false;
}

LiveArrays::LiveArrays(const std::vector<NDArray>& arrays)
    : outer_(std::exchange(live_arrays, &arrays)) {}

LiveArrays::~LiveArrays() { live_arrays = outer_; }

}  // namespace mxrt

#include "runtime/autograd/aliases.h"

#include <algorithm>
#include <map>

#include "base/fork.h"
#include "base/key.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/invoke.h"

namespace mxrt {
namespace {

/// What is left of a write. Places count elements of the storage.
struct Write {
  int64_t begin, end;
  uint64_t number;
  /// The array that was written. Constants have no entry.
  int64_t origin;
  Shape shape;
  TapeEntry entry;
  /// As in `y.detach()[:] = y.round()`, which is written to leave the gradient of y alone.
  bool through_detached;
};

std::atomic<uint64_t> writes_noted = 0;

/// Guards every Storage::recorded_writes.
std::mutex& mutex() {
  static std::mutex& instance = new_fork_safe_mutex();
  return instance;
}

int64_t end_of(const NDArray& array) { return array.first_element() + array.type().size(); }

Write write_to(const NDArray& target, TapeEntry entry) {
  return {target.first_element(),
          end_of(target),
          ++writes_noted,
          target.first_element(),
          target.shape(),
          std::move(entry),
          target.last_write_seen() == NDArray::kDetached};
}

}  // namespace

struct RecordedWrites {
  /// They do not overlap.
  std::map<int64_t, Write> by_end;

  /// The parts of those that lie in the array, in order.
  std::vector<Write> within(const NDArray& array) const {
    std::vector<Write> parts;
    for (auto at = by_end.upper_bound(array.first_element());
         at != by_end.end() && at->second.begin < end_of(array); ++at) {
      Write& part = parts.emplace_back(at->second);
      part.begin = std::max(part.begin, array.first_element());
      part.end = std::min(part.end, end_of(array));
    }
    return parts;
  }

  /// Takes those parts out and returns them, to be freed when no lock is held.
  std::vector<Write> remove(const NDArray& array) {
    std::vector<Write> parts = within(array);
    for (const Write& part : parts) {
      Write before = std::move(by_end.extract(by_end.lower_bound(part.end)).mapped());
      Write after = before;
      before.end = part.begin;
      after.begin = part.end;
      add(std::move(before));
      add(std::move(after));
    }
    return parts;
  }

  void add(Write write) {
    if (write.begin < write.end) by_end.emplace(write.end, std::move(write));
  }
};

namespace {

/// Its first input, with stretches of the others in it.
class Patched final : public ir::Function {
 public:
  /// The writes are those of the other inputs, and `first` is where the first one begins.
  Patched(const std::vector<Write>& writes, int64_t first) : writes_(&writes), first_(first) {
    append_key(key_, int64_t{0});  // no operator's key starts so
    Ints places;
    for (const Write& write : writes)
      places.insert(places.end(), {write.begin - first, write.end - first, write.origin - first});
    append_key(key_, places);
    key_ += "patched";
  }

  ir::Values build(ir::Call& call) const override {
    const auto stretch = [&](size_t input, int64_t origin, int64_t begin, int64_t end) {
      return slice_axis(reshape(call[input], {call[input].size()}), 0, begin - origin,
                        end - origin);
    };
    ir::Values parts;
    int64_t done = first_;
    for (size_t input = 0; const Write& write : *writes_) {
      if (done < write.begin) parts.push_back(stretch(0, first_, done, write.begin));
      parts.push_back(stretch(++input, write.origin, write.begin, write.end));
      done = write.end;
    }
    const int64_t end = first_ + call[0].size();
    if (done < end) parts.push_back(stretch(0, first_, done, end));
    return {reshape(concat(parts, 0), call[0].shape())};
  }
  std::string name() const override { return "a write through a view"; }

 private:
  const std::vector<Write>* writes_;
  int64_t first_;
};

void replace_writes(const NDArray& target, const std::optional<Write>& write) {
  Storage& storage = target.storage();
  std::vector<Write> replaced;
  const std::lock_guard lock(mutex());
  if (!storage.recorded_writes) storage.recorded_writes = std::make_shared<RecordedWrites>();
  replaced = storage.recorded_writes->remove(target);
  if (write) storage.recorded_writes->add(*write);
  storage.has_recorded_writes = !storage.recorded_writes->by_end.empty();
}

}  // namespace

void note_write(const NDArray& target) {
  // Another handle may have an entry for the old values, which is wrong from now on.
  if (thread_state().recording && target.last_write_seen() != NDArray::kDetached) {
    replace_writes(target, write_to(target, {}));
  } else if (target.storage().has_recorded_writes) {
    replace_writes(target, std::nullopt);
  }
}

void note_recorded_write(NDArray& target) {
  const Write write = write_to(target, target.entry());
  target.set_last_write_seen(write.number);
  if (target.has_aliases() && !target.is_sparse()) replace_writes(target, write);
}

void ignore_recorded_writes(NDArray& array) {
  array.set_last_write_seen(std::max<uint64_t>(array.last_write_seen(), writes_noted));
}

bool holds_recorded_calls(const NDArray& array) {
  if (!array.storage().has_recorded_writes) return false;
  const std::lock_guard lock(mutex());
  return std::ranges::any_of(array.storage().recorded_writes->by_end, [](const auto& item) {
    return item.second.entry.node && item.second.entry.node->is_call();
  });
}

NDArray with_recorded_writes(const NDArray& array) {
  if (!thread_state().recording || !may_be_behind(&array)) return array;
  std::unique_lock lock(mutex());
  std::vector<Write> writes = array.storage().recorded_writes->within(array);
  lock.unlock();
  const bool is_recorded = is_on_tape(array);
  const bool is_variable = is_recorded && array.entry().node->is_variable();
  erase_if(writes, [&](const Write& write) {
    const bool is_constant = !write.entry.node || !write.entry.node->is_call();
    return write.number <= array.last_write_seen() || (is_recorded && write.through_detached) ||
           (is_constant && (is_variable || !is_recorded));
  });
  if (writes.empty()) return array;
  require(!is_variable,
          "an array with attach_grad() has been overwritten with recorded values, through a view "
          "that was taken outside autograd.record(). Assign the result to a new array instead.");
  std::vector<NDArray> inputs{array};
  for (const Write& write : writes) {
    inputs.push_back(array.whole().view(write.origin, write.shape));
    inputs.back().set_entry(write.entry);
  }
  return invoke_without_plan(Patched(writes, array.first_element()), pointers_to(inputs),
                             array.context(),
                             [&](const Shape& /*shape*/) { return array.detached(); });
}

std::vector<NDArray> with_recorded_writes(Arrays arrays) {
  std::vector<NDArray> results;
  for (const NDArray* array : arrays) {
    results.push_back(with_recorded_writes(*array));
    results.back().set_last_write_seen(NDArray::kDetached);
  }
  return results;
}

}  // namespace mxrt

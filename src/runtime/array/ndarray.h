#pragma once

#include <atomic>

#include "base/context.h"
#include "compiler/backend.h"
#include "engine/engine.h"

namespace mxrt {

/// The numbers are those of MXNet's files and C API.
enum class StorageType : uint8_t { kDense, kRowSparse, kCsr };

/// See sparse/array.h.
struct SparseContents;

class NDArray;
/// See aliases.h.
struct RecordedWrites;

/// Device memory, and the engine's handle on it.
struct Storage {
  Storage(Context context, int64_t bytes);
  Storage(Context context, std::byte* data, int64_t bytes, std::shared_ptr<void> lender);

  Context context;
  compiler::Memory memory;
  engine::Variable variable;
  /// Others can write it behind the engine's back, so nothing computed from it may be kept.
  std::atomic<bool> exposed = false;
  /// How many of those may do so now.
  std::atomic<int> loans = 0;
  /// What snapshot.h and aliases.h keep, each under a lock of its own. The flags spare it.
  std::atomic<bool> has_snapshots = false;
  std::atomic<bool> has_recorded_writes = false;
  std::vector<std::weak_ptr<NDArray>> snapshots;
  std::weak_ptr<NDArray> last_copied_snapshot;
  std::shared_ptr<RecordedWrites> recorded_writes;
  /// See layout.h. The first is as of the calls made so far, and the second as of the tasks run.
  std::atomic<bool> is_channels_last = false;
  bool lies_channels_last = false;
  Shape image_shape;
  StorageType type = StorageType::kDense;
  /// What a sparse array holds instead of `memory`.
  std::shared_ptr<SparseContents> sparse;
};

struct TapeNode;

/// The output of a recorded call, or a marked variable, that an array stands for.
struct TapeEntry {
  std::shared_ptr<TapeNode> node;
  int output = 0;
};

/// See layout.h. Has the engine rearrange all of the storage, after the tasks so far.
void make_row_major(const NDArray& array);

/// An array that is dense and row-major, or else sparse. Copies of the handle share the contents.
class NDArray {
 public:
  /// A handle to nothing, of which only the `bool` conversion and the tape entry may be asked.
  NDArray() = default;
  /// The contents are undefined.
  NDArray(TensorType type, Context context);
  /// Over the memory of someone else, which `lender` keeps alive.
  NDArray(TensorType type, Context context, std::byte* data, std::shared_ptr<void> lender);
  NDArray(TensorType type, Context context, StorageType storage_type,
          std::shared_ptr<SparseContents> contents);

  explicit operator bool() const { return storage_ != nullptr; }
  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }
  DType dtype() const { return type_.dtype; }
  int64_t bytes() const { return bytes_; }
  Context context() const { return storage_->context; }
  compiler::Backend& backend() const { return storage_->memory.backend(); }

  StorageType storage_type() const { return storage_->type; }
  bool is_sparse() const { return storage_->type != StorageType::kDense; }
  SparseContents& sparse_contents() const { return *storage_->sparse; }

  /// Shares the memory that starts `offset` elements in. It is not on the tape.
  NDArray view(int64_t offset, Shape shape) const;
  NDArray detached() const;
  /// All of the memory that it may be a view of, as a detached vector, and its own place there.
  NDArray whole() const;
  int64_t first_element() const { return offset_ / size_of(dtype()); }
  Storage& storage() const { return *storage_; }
  bool has_aliases() const { return storage_.use_count() > 1; }
  bool overlaps(const NDArray& other) const {
    return storage_ == other.storage_ && offset_ < other.offset_ + other.bytes_ &&
           other.offset_ < offset_ + bytes_;
  }
  bool same_memory(const NDArray& other) const {
    return storage_ == other.storage_ && offset_ == other.offset_ && bytes_ == other.bytes_;
  }

  /// Waits for the writes to it, and raises an error that they left.
  void wait_to_read() const;
  /// The same, and waits for the reads too.
  void wait_to_write() const;
  /// These two take `bytes()` of host memory, and wait for earlier work as the next two do.
  void copy_to_host(void* host) const;
  void copy_from_host(const void* host) const;
  /// Calls `reader` with the contents once earlier writes are done. Raises an error they left.
  void read(const std::function<void(const std::byte*)>& reader) const;
  /// Calls `writer` with memory to fill, once earlier work on the array is done.
  void write(const std::function<void(std::byte*)>& writer) const;

  /// Only for use inside an engine task that names `variable()`.
  std::byte* data() const { return storage_->memory.data() + offset_; }
  engine::Variable* variable() const { return &storage_->variable; }
  /// The region, for a task that is about to write the array. Snapshots get their copies first.
  engine::Region region_to_write() const;
  /// Its bytes. An array without any can still fail, unless it is a view of one that has some.
  engine::Region region() const {
    if (storage_->is_channels_last) [[unlikely]]
      make_row_major(*this);
    return region_as_it_lies();
  }
  /// For a task that reads no element, or that is planned for an array that `is_channels_last`.
  engine::Region region_as_it_lies() const {
    if (storage_->memory.bytes() == 0) return {variable()};
    return {variable(), offset_, offset_ + bytes_};
  }
  bool is_channels_last() const {
    return storage_->is_channels_last && storage_->image_shape == shape();
  }
  /// A number that changes whenever the contents may have. Also only for use inside such a task.
  uint64_t version() const;
  /// The memory, for someone who will use it without the engine. Waits for all work on it.
  std::byte* expose() const;
  /// For such a user who is done with it.
  void end_loan() const { --storage_->loans; }

  const TapeEntry& entry() const { return entry_; }
  void set_entry(TapeEntry entry) { entry_ = std::move(entry); }
  /// The number of the last recorded write that the entry accounts for. See aliases.h.
  static constexpr uint64_t kDetached = ~uint64_t{0};
  uint64_t last_write_seen() const { return last_write_seen_; }
  void set_last_write_seen(uint64_t number) { last_write_seen_ = number; }

 private:
  TensorType type_;
  int64_t bytes_ = 0;
  int64_t offset_ = 0;  // in bytes
  std::shared_ptr<Storage> storage_;
  TapeEntry entry_;
  uint64_t last_write_seen_ = 0;
};

/// Zeros that may never be needed, as in the gradient buffers of a model that only predicts.
NDArray lazy_zeros(TensorType type, Context context);

/// Raises an error that one of them is already known to hold. It waits for nothing.
void raise_known_errors(const std::vector<NDArray>& arrays);

/// Arrays that a call borrows.
using Arrays = std::span<const NDArray* const>;

std::vector<const NDArray*> pointers_to(const std::vector<NDArray>& arrays);

}  // namespace mxrt

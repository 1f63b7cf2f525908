#pragma once

#include "base/context.h"
#include "compiler/backend.h"
#include "engine/engine.h"

namespace mxrt {

/// Device memory, and the engine's handle on it.
struct Storage {
  Storage(Context context, int64_t bytes);

  Context context;
  compiler::Memory memory;
  engine::Variable variable;
};

struct TapeNode;

/// The output of a recorded call, or a marked variable, that an array stands for.
struct TapeEntry {
  std::shared_ptr<TapeNode> node;
  int output = 0;
};

/// A dense, row-major array. Copies of the handle share the memory.
class NDArray {
 public:
  /// A handle to nothing, of which only the `bool` conversion and the tape entry may be asked.
  NDArray() = default;
  /// The contents are undefined.
  NDArray(TensorType type, Context context);

  explicit operator bool() const { return storage_ != nullptr; }
  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }
  DType dtype() const { return type_.dtype; }
  int64_t bytes() const { return bytes_; }
  Context context() const { return storage_->context; }
  compiler::Backend& backend() const { return storage_->memory.backend(); }

  /// Shares the memory that starts `offset` elements in. It is not on the tape.
  NDArray view(int64_t offset, Shape shape) const;
  NDArray detached() const { return view(0, shape()); }
  bool overlaps(const NDArray& other) const {
    return storage_ == other.storage_ && offset_ < other.offset_ + other.bytes_ &&
           other.offset_ < offset_ + bytes_;
  }
  bool same_memory(const NDArray& other) const {
    return storage_ == other.storage_ && offset_ == other.offset_ && bytes_ == other.bytes_;
  }

  /// Waits for the writes to it, and raises an error that they left.
  void wait_to_read() const;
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

  const TapeEntry& entry() const { return entry_; }
  void set_entry(TapeEntry entry) { entry_ = std::move(entry); }

 private:
  TensorType type_;
  int64_t bytes_ = 0;
  int64_t offset_ = 0;  // in bytes
  std::shared_ptr<Storage> storage_;
  TapeEntry entry_;
};

/// Zeros that may never be needed, as in the gradient buffers of a model that only predicts.
NDArray lazy_zeros(TensorType type, Context context);

/// Arrays that a call borrows.
using Arrays = std::span<const NDArray* const>;

std::vector<const NDArray*> pointers_to(const std::vector<NDArray>& arrays);

}  // namespace mxrt

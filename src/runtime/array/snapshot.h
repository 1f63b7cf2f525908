#pragma once

#include "runtime/array/ndarray.h"

namespace mxrt {

/// An array as it is now, for a gradient to read later. It shares the array's memory, and gets a
/// copy only when that is about to be written.
class Snapshot {
 public:
  Snapshot() = default;
  explicit Snapshot(const NDArray& array);

  explicit operator bool() const { return dense_ != nullptr; }
  /// With the tape entry that the array had. For use at once, since it may be the array itself.
  NDArray get() const;

 private:
  struct Sparse;

  /// The array, or the values of a sparse one.
  std::shared_ptr<NDArray> dense_;
  std::shared_ptr<const Sparse> sparse_;
};

std::vector<Snapshot> snapshots_of(const std::vector<NDArray>& arrays);
std::vector<NDArray> contents_of(const std::vector<Snapshot>& snapshots);

/// Moves every snapshot of the array's storage to a copy.
void preserve_snapshots(const NDArray& array);

/// For a scope, this thread's snapshots of these arrays follow later writes.
class LiveArrays {
 public:
  explicit LiveArrays(const std::vector<NDArray>& arrays);
  ~LiveArrays();
  LiveArrays(const LiveArrays&) = delete;
  LiveArrays& operator=(const LiveArrays&) = delete;

 private:
  const std::vector<NDArray>* outer_;
};

}  // namespace mxrt

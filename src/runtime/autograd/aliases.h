#pragma once

// A tape entry belongs to a handle, so a recorded value that is written through one view is unknown
// to the others of that memory. The storage lists such writes, and a handle that has not seen them
// gets a new entry wherever a recorded call reads it. A detached handle never does.

#include "runtime/array/ndarray.h"

namespace mxrt {

/// For any write: the recorded values that it replaces are gone.
void note_write(const NDArray& target);
/// After the array was written with the value that its entry now stands for.
void note_recorded_write(NDArray& target);
/// Has the array's entry count for all that has been written to it so far.
void ignore_recorded_writes(NDArray& array);

/// Whether the storage keeps part of the tape alive.
bool holds_recorded_calls(const NDArray& array);

/// A quick test, which is false for nearly every array.
inline bool may_be_behind(const NDArray* array) {
  return *array && array->storage().has_recorded_writes &&
         array->last_write_seen() != NDArray::kDetached;
}

/// While recording: the array, with an entry that leads to what other handles have written to it.
NDArray with_recorded_writes(const NDArray& array);
/// The same for the inputs of one call. None of the results may be behind.
std::vector<NDArray> with_recorded_writes(Arrays arrays);

}  // namespace mxrt

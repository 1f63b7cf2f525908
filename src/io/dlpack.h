#pragma once

// Sharing memory with other libraries. The struct is that of DLPack's unversioned ABI.

#include "runtime/ndarray.h"

namespace mxrt::io {

struct ManagedTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
  void* manager;
  void (*deleter)(ManagedTensor*);

  void release() {
    if (deleter != nullptr) deleter(this);
  }
};

/// Waits for all work on the array. The receiver releases the result.
ManagedTensor* to_dlpack(const NDArray& array);
/// Takes the tensor over, unless it throws. With `transient`, it keeps a copy of the struct.
NDArray from_dlpack(ManagedTensor& tensor, bool transient = false);

}  // namespace mxrt::io

#pragma once

// Sharing memory with other libraries. The structs are those of DLPack's ABI.

#include "runtime/array/ndarray.h"

namespace mxrt::io {

struct TensorView {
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
};

/// The form from before DLPack 1.0.
struct ManagedTensor {
  TensorView view;
  void* manager;
  void (*deleter)(ManagedTensor*);

  void release() {
    if (deleter != nullptr) deleter(this);
  }
};

struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1;
  static constexpr uint64_t kCopied = 2;

  uint32_t major_version;
  uint32_t minor_version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  TensorView view;

  void release() {
    if (deleter != nullptr) deleter(this);
  }
};

/// DLPack's type and number of a device. All the host's memory is the one CPU.
std::pair<int32_t, int32_t> dlpack_device(Context context);

/// These wait for all work on the array, so any stream may use it. The receiver releases the
/// result.
ManagedTensor* to_dlpack(const NDArray& array);
VersionedTensor* to_versioned_dlpack(const NDArray& array, uint64_t flags);

/// These take the tensor over, unless they throw. `transient` keeps a copy of the struct.
NDArray from_dlpack(ManagedTensor& tensor, bool transient = false);
NDArray from_dlpack(VersionedTensor& tensor);

}  // namespace mxrt::io

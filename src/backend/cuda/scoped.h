#pragma once

// Contexts and events, as scoped objects.

#include "backend/cuda/vendor.h"

namespace mxrt::cuda {

/// Makes a context the calling thread's, and then restores whichever another library had set.
class Current {
 public:
  explicit Current(CUcontext context) { cuCtxPushCurrent(context); }
  ~Current() {
    CUcontext ours = nullptr;
    cuCtxPopCurrent.address(&ours);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
};

/// A point in a stream of the context that is current when it is made.
class Event {
 public:
  Event() : handle_(output_of(cuEventCreate, CU_EVENT_DISABLE_TIMING)) {}

  void record(CUstream stream) const { cuEventRecord(handle_.get(), stream); }
  /// Has later work of the stream wait for this point.
  void hold_back(CUstream stream) const { cuStreamWaitEvent(stream, handle_.get(), 0); }
  bool is_pending() const { return cuEventQuery.attempt(handle_.get()) == CUDA_ERROR_NOT_READY; }
  /// Has the host wait. This is where a kernel's crash comes to light.
  void wait() const {
    const CUresult status = cuEventSynchronize.attempt(handle_.get());
    if (status != CUDA_SUCCESS) fail("earlier work on the GPU failed: ", explain(status));
  }

 private:
  Owned<CUevent, cuEventDestroy> handle_;
};

}  // namespace mxrt::cuda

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
  explicit Event(unsigned flags = CU_EVENT_DISABLE_TIMING)
      : handle_(output_of(cuEventCreate, flags)) {}

  void record(CUstream stream) const { cuEventRecord(handle_.get(), stream); }
  /// Has later work of the stream wait for this point.
  void hold_back(CUstream stream) const { cuStreamWaitEvent(stream, handle_.get(), 0); }
  bool is_pending() const { return cuEventQuery.attempt(handle_.get()) == CUDA_ERROR_NOT_READY; }
  /// Has the host wait. This is where a kernel's crash comes to light.
  void wait() const {
    const CUresult status = cuEventSynchronize.attempt(handle_.get());
    if (status != CUDA_SUCCESS) fail("earlier work on the GPU failed: ", explain(status));
  }

  CUevent get() const { return handle_.get(); }

 private:
  Owned<CUevent, cuEventDestroy> handle_;
};

/// Times, on the GPU, the work that a function adds to a stream.
class Stopwatch {
 public:
  template <class Work>
  Stopwatch(CUstream stream, const Work& work) {
    start_.record(stream);
    work();
    end_.record(stream);
  }

  /// Waits for the work.
  double microseconds() const {
    end_.wait();
    return 1e3 * output_of(cuEventElapsedTime, start_.get(), end_.get());
  }

 private:
  Event start_{CU_EVENT_DEFAULT};
  Event end_{CU_EVENT_DEFAULT};
};

}  // namespace mxrt::cuda

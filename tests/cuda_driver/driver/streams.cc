// Streams and events.
#include <memory>

#include "driver/driver.h"
#include "machine/handles.h"
#include "machine/stream.h"

namespace stand_in {
namespace {

struct Event {
  CUcontext context;
  Mark mark;
  std::shared_ptr<Capture> capture;  // the one in which it was last recorded
  bool timed;
  int queries = 0;
  double microseconds = 0;
};
using Events = Handles<CUevent, Event, CUDA_ERROR_INVALID_HANDLE>;

const Event& visible_to_host(CUevent handle) {
  const Event& event = Events::at(handle);
  if (event.capture) {
    invalidate(*event.capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded during capture");
  }
  forbid_during_capture();
  return event;
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return driver_call(__func__, [&] {
    require_imitated(flags == CU_STREAM_NON_BLOCKING, "only non-blocking streams are imitated");
    *stream = create_stream(current());
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent awaited, unsigned flags) {
  return driver_call(__func__, [&] {
    require_imitated(flags == CU_EVENT_WAIT_DEFAULT, "external waits are not imitated");
    CUstream_st& stream = current_stream(handle);
    const Event& event = Events::at(awaited);
    if (stream.capture && stream.capture != event.capture) {
      invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                 "a capturing stream waits for an event from outside the capture");
    }
    require_imitated(stream.capture == event.capture,
                     "the event was recorded during capture, which this stream would join");
    if (!stream.capture) stream.pending.emplace_back(event.mark);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return driver_call(__func__, [&] {
    require_value((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
                  "a flag is unknown");
    *event = Events::add({&current(), {}, nullptr, (flags & CU_EVENT_DISABLE_TIMING) == 0});
  });
}

CUresult cuEventRecord(CUevent recorded, CUstream handle) {
  return driver_call(__func__, [&] {
    CUstream_st& stream = current_stream(handle);
    Event& event = Events::at(recorded);
    require(event.context == stream.context, CUDA_ERROR_INVALID_HANDLE,
            "the event and the stream are of different contexts");
    event.mark = end_of(stream);
    event.capture = stream.capture;
    event.queries = 0;
    event.microseconds = stream.microseconds;
  });
}

CUresult cuEventQuery(CUevent handle) {
  return driver_call(__func__, [&] {
    const Event& event = visible_to_host(handle);
    // Who keeps asking is waiting.
    const int patience = settings::count_only() ? 0 : 8;
    if (++Events::at(handle).queries > patience && !reached(event.mark) &&
        !event.mark.stream->stalled)
      run_until(event.mark);
    return reached(event.mark) ? event.context->fault : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return driver_call(__func__, [&] {
    const Event& event = visible_to_host(handle);
    // It holds nobody up if a query has found it complete.
    if (event.queries == 0 || !reached(event.mark)) count("host_waits");
    run_until(event.mark);
    return event.context->fault;
  });
}

// The first version, which the header hides.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent second) {
  return driver_call(__func__, [&] {
    const Event& start = visible_to_host(first);
    const Event& end = visible_to_host(second);
    require(start.timed && end.timed && start.mark.stream && end.mark.stream,
            CUDA_ERROR_INVALID_HANDLE, "an event keeps no time, or was never recorded");
    require(reached(start.mark) && reached(end.mark), CUDA_ERROR_NOT_READY, "an event is pending");
    *milliseconds = static_cast<float>((end.microseconds - start.microseconds) / 1000);
  });
}

CUresult cuEventDestroy(CUevent event) {
  return driver_call(__func__, [&] { Events::remove(event); });
}

}  // extern "C"
}  // namespace stand_in

// Streams run nothing until the host waits, and then only what that wait depends on. So work that
// is not ordered by an event happens in the wrong order, and shows in the result.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <thread>
#include <variant>
#include <vector>

#include "machine/faults.h"

namespace stand_in {

// The name of the work that copies between the host and a device.
constexpr const char* kTransfer = "a transfer";

// The point that a stream has reached when it has done `steps` steps.
struct Mark {
  CUstream stream = nullptr;
  uint64_t steps = 0;
};

struct Capture {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Work> work;
  bool invalidated = false;
};

}  // namespace stand_in

struct CUstream_st {
  CUcontext context = nullptr;
  std::deque<std::variant<stand_in::Work, stand_in::Mark>> pending;
  uint64_t steps_done = 0;
  double microseconds = 0;  // of all the work that it has been given
  bool stalled = false;     // asking after its work no longer brings that on
  std::shared_ptr<stand_in::Capture> capture;
};

namespace stand_in {

CUstream create_stream(CUctx_st& context);
// Requires a stream of the current context. Null is its default stream.
CUstream_st& current_stream(CUstream handle);

// Adds work to the stream, or to the graph that the stream is capturing.
void enqueue(CUstream handle, Work work);

Mark end_of(CUstream_st& stream);
bool reached(Mark mark);
void run_until(Mark mark);
void run_all(CUctx_st& context);

[[noreturn]] void invalidate(Capture& capture, CUresult status, const char* why);
// For the calls that CUDA names potentially unsafe: those that allocate, free, query or wait.
void forbid_during_capture();

}  // namespace stand_in

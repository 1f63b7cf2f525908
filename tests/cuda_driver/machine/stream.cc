#include "machine/stream.h"

#include <algorithm>
#include <utility>

#include "machine/call.h"
#include "machine/context.h"
#include "machine/counters.h"

namespace stand_in {
namespace {

void advance(Running& running, Mark mark) {
  while (!reached(mark)) {
    CUstream_st& stream = *mark.stream;
    if (const auto* awaited = std::get_if<Mark>(&stream.pending.front())) {
      advance(running, *awaited);
    } else if (const Work& work = std::get<Work>(stream.pending.front());
               !settings::count_only() || work.name == kTransfer) {
      running.run(*stream.context, work);
    }
    stream.pending.pop_front();
    ++stream.steps_done;
  }
}

void count_work(const Work& work) {
  if (work.name == kTransfer) {
    count("bytes_over_pcie", work.bytes);
    return;
  }
  count(work.name.starts_with("cu") || work.name == "NCCL" ? "library_launches" : "own_launches");
  count("bytes_set_or_copied", work.bytes);
}

}  // namespace

CUstream create_stream(CUctx_st& context) {
  context.streams.push_back(new CUstream_st);
  context.streams.back()->context = &context;
  return context.streams.back();
}

CUstream_st& current_stream(CUstream handle) {
  const auto& streams = current().streams;
  if (!handle) return *streams.front();
  require(std::ranges::count(streams, handle) > 0, CUDA_ERROR_INVALID_HANDLE,
          "the stream is not one of the current context");
  return *handle;
}

void enqueue(CUstream handle, Work work) {
  CUstream_st& stream = current_stream(handle);
  if (stream.capture) {
    require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
            "an earlier call invalidated the capture");
    if (settings::fails_in_capture(work.name)) {
      stream.capture->invalidated = true;
      throw Refusal(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "it cannot be captured");
    }
    stream.capture->work.push_back(std::move(work));
  } else {
    count_work(work);
    stream.microseconds += work.microseconds;
    stream.pending.emplace_back(std::move(work));
  }
}

Mark end_of(CUstream_st& stream) { return {&stream, stream.steps_done + stream.pending.size()}; }

bool reached(Mark mark) { return !mark.stream || mark.stream->steps_done >= mark.steps; }

void run_until(Mark mark) {
  if (reached(mark)) return;
  Running running;
  advance(running, mark);
}

void run_all(CUctx_st& context) {
  for (CUstream stream : context.streams) run_until(end_of(*stream));
}

void invalidate(Capture& capture, CUresult status, const char* why) {
  capture.invalidated = true;
  throw Misuse(status, why);
}

void forbid_during_capture() {
  for (const CUctx_st& context : devices()) {
    for (CUstream stream : context.streams) {
      Capture* capture = stream->capture.get();
      if (!capture || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
      if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
          capture->thread == std::this_thread::get_id()) {
        invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during capture");
      }
    }
  }
}

}  // namespace stand_in

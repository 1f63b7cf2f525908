// Capture of one stream, and the graphs that it gives.
#include <memory>
#include <utility>
#include <vector>

#include "driver/driver.h"
#include "machine/handles.h"
#include "machine/stream.h"

namespace stand_in {
namespace {

struct Graph {
  CUcontext context;
  std::vector<Work> work;
};
using Graphs = Handles<CUgraph, Graph, CUDA_ERROR_INVALID_VALUE>;
using Executables = Handles<CUgraphExec, Graph, CUDA_ERROR_INVALID_VALUE>;

}  // namespace

extern "C" {

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return driver_call(__func__, [&] {
    CUstream_st& stream = current_stream(handle);
    require(handle, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the default stream cannot capture");
    require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    stream.capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), {}});
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return driver_call(__func__, [&] {
    *graph = nullptr;
    const auto capture = std::exchange(current_stream(handle).capture, nullptr);
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    require(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                capture->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    if (capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    *graph = Graphs::add({&current(), std::move(capture->work)});
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  return driver_call(__func__, [&] {
    require_imitated(flags == 0, "no flag is imitated");
    require_value(Graphs::at(graph).context == &current(), "the graph is of another context");
    *executable = Executables::add(Graphs::at(graph));
    count("graph_instantiations");
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return driver_call(__func__, [&] {
    const Graph& graph = Executables::at(executable);
    require_value(graph.context == &current(), "the graph is of another context");
    if (const auto capture = current_stream(handle).capture) {
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    }
    for (const Work& work : graph.work) enqueue(handle, work);
    count("graph_launches");
    count("launches_in_graphs", std::ssize(graph.work));
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return driver_call(__func__, [&] { Graphs::remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return driver_call(__func__, [&] { Executables::remove(executable); });
}

}  // extern "C"
}  // namespace stand_in

#include "backend/cuda/graphs.h"

#include <algorithm>
#include <bit>

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "arguments.inc"
    ;

constexpr size_t kRemembered = 8;

}  // namespace

void Graphs::run(Device& device, const compiler::Execution& execution, std::byte* workspace) {
  std::vector<const std::byte*> addresses(execution.outputs.begin(), execution.outputs.end());
  for (const compiler::Tensor& input : execution.inputs) addresses.push_back(input.data);
  addresses.push_back(workspace);

  const auto seen = std::find_if(recent_.begin(), recent_.end(),
                                 [&](const Sighting& old) { return old.addresses == addresses; });
  if (seen == recent_.end()) {
    // This also does whatever loading and allocation would be illegal during a capture.
    execution.launch_all(workspace);
    if (recent_.size() == kRemembered) recent_.pop_back();
    recent_.push_front({std::move(addresses), !device.run.borrows});
    return;
  }
  recent_.splice(recent_.begin(), recent_, seen);
  const bool captures_pay = captures_ < int64_t{kRemembered} + replays_ / 16;
  if (!seen->graph && seen->capturable && captures_pay)
    capture(device, execution, workspace, *seen);
  if (!seen->graph) {
    execution.launch_all(workspace);
    return;
  }
  if (seen->reads_arguments) set_arguments(device, execution.arguments);
  cuGraphLaunch(seen->graph.get(), device.stream());
  ++replays_;
}

void Graphs::capture(Device& device, const compiler::Execution& execution, std::byte* workspace,
                     Sighting& sighting) {
  ++captures_;
  sighting.capturable = false;
  if (!live_arguments_) {
    setter_ = device.function(kSource, "mxrt_set_arguments");
    live_arguments_.emplace(device,
                            (kFirstScalar + execution.arguments.scalars.size()) * sizeof(Long));
  }
  cuStreamBeginCapture(device.stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  device.run.live_arguments = reinterpret_cast<Long*>(live_arguments_->data());
  bool whole = true;
  try {
    execution.launch_all(workspace);
  } catch (const std::exception&) {
    whole = false;  // an error that is not due to the capture will come again without it
  }
  device.run.live_arguments = nullptr;
  CUgraph captured = nullptr;
  const CUresult status = cuStreamEndCapture.attempt(device.stream(), &captured);
  const Owned<CUgraph, cuGraphDestroy> graph(captured);
  CUgraphExec ready = nullptr;
  if (!whole || status != CUDA_SUCCESS ||
      cuGraphInstantiateWithFlags.attempt(&ready, captured, 0) != CUDA_SUCCESS)
    return;
  sighting.graph.reset(ready);
  sighting.reads_arguments = device.run.reads_arguments;
}

void Graphs::set_arguments(Device& device, const compiler::Arguments& arguments) {
  std::vector<Long> words{static_cast<Long>(arguments.random.seed),
                          static_cast<Long>(arguments.random.offset)};
  for (const double scalar : arguments.scalars) words.push_back(std::bit_cast<Long>(scalar));
  for (int64_t first = 0; first < std::ssize(words); first += kWordsPerChunk) {
    const Long count = std::min<Long>(std::ssize(words) - first, kWordsPerChunk);
    ArgumentChunk chunk{};
    std::copy_n(words.begin() + first, count, chunk.words);
    device.launch(setter_, {}, live_arguments_->data() + first * sizeof(Long), chunk, count);
  }
}

}  // namespace mxrt::cuda

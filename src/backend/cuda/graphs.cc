#include "backend/cuda/graphs.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/fallbacks.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "arguments.inc"
    ;

constexpr size_t kRemembered = 8;

constexpr std::string_view kUnsteady = "the addresses of its arrays keep changing";

std::atomic<int64_t> all_replays = 0;

void count_uncaptured(std::string_view reason) {
  count_fallback("CUDA graph", "kernels launched one by one", reason);
}

}  // namespace

void Graphs::run(Device& device, const compiler::Execution& execution, std::byte* workspace) {
  // A graph may hold cuDNN's gradient of a layer whose forward pass is no longer cuDNN's.
  const size_t decomposed = device.decomposed_layers.size();
  if (std::exchange(decomposed_layers_, decomposed) != decomposed) recent_.clear();

  Addresses addresses = places_.locate(execution);
  const auto seen = std::ranges::find_if(recent_, [&](const Capture& old) {
    return old.workspace == workspace && old.addresses == addresses;
  });
  if (seen == recent_.end()) {
    // This also does whatever loading and allocation would be illegal during a capture.
    execution.launch_all(workspace);
    remember(device, execution, {std::move(addresses), workspace});
    return;
  }
  misses_ = 0;
  recent_.splice(recent_.begin(), recent_, seen);
  seen->repeated = true;
  if (seen->capturable) {
    const bool captures_pay = captures_ < int64_t{kRemembered} + replays_ / 16;
    captures_pay ? capture(device, execution, workspace, *seen) : count_uncaptured(kUnsteady);
  }
  if (!replay(device, execution, *seen)) execution.launch_all(workspace);
}

void Graphs::remember(Device& device, const compiler::Execution& execution, Capture entry) {
  // A loop that goes round a few sets of addresses needs no copies.
  constexpr int kPatience = 4;
  const auto makes_alike = [&](const Capture& old) {
    return places_.try_adding(device, old.addresses, entry.addresses, execution.inputs.size());
  };
  if (++misses_ > kPatience && std::ranges::any_of(recent_, makes_alike)) {
    for (Capture& old : recent_) {
      old = {std::move(old.addresses), old.workspace};
      places_.relocate(old.addresses);
    }
    places_.relocate(entry.addresses);
  }
  if (recent_.size() == kRemembered) {
    if (std::ranges::none_of(recent_, &Capture::repeated)) count_uncaptured(kUnsteady);
    recent_.pop_back();
  }
  recent_.push_front(std::move(entry));
}

void Graphs::capture(Device& device, const compiler::Execution& execution, std::byte* workspace,
                     Capture& entry) {
  ++captures_;
  entry.capturable = false;
  if (!live_arguments_) {
    setter_ = device.function(kSource, "mxrt_set_arguments");
    live_arguments_.emplace(device,
                            (kFirstScalar + execution.arguments.scalars.size()) * sizeof(Long));
  }
  Owned<CUgraph, cuGraphDestroy> graph;
  const auto end_capture = [&] {
    device.run.live_arguments = nullptr;
    CUgraph captured = nullptr;
    const CUresult status = cuStreamEndCapture.attempt(device.stream(), &captured);
    graph.reset(captured);
    return status;
  };
  try {
    cuStreamBeginCapture(device.stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    device.run.live_arguments = reinterpret_cast<Long*>(live_arguments_->data());
    execution.launch_at(entry.addresses, workspace);
    if (const CUresult status = end_capture(); status != CUDA_SUCCESS)
      fail("the capture failed: ", explain(status));
    entry.graph.reset(output_of(cuGraphInstantiateWithFlags, graph.get(), 0));
    entry.reads_arguments = device.run.reads_arguments;
  } catch (const std::exception& error) {
    // An error that is not due to the capture will come again without it.
    if (device.is_capturing()) end_capture();
    count_uncaptured(error.what());
  }
}

bool Graphs::replay(Device& device, const compiler::Execution& execution, Capture& entry) {
  if (!entry.graph) return false;
  if (entry.reads_arguments) set_arguments(device, execution.arguments);
  places_.copy_in(device, execution);
  const CUresult status = cuGraphLaunch.attempt(entry.graph.get(), device.stream());
  if (status != CUDA_SUCCESS) {
    count_uncaptured("it did not launch: " + explain(status));
    entry.graph.reset();
    return false;
  }
  places_.copy_out(device, execution);
  ++replays_;
  ++all_replays;
  return true;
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

int64_t replay_count() { return all_replays; }

}  // namespace mxrt::cuda

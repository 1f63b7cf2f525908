#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

constexpr size_t kLongestChain = 3;

Step joined(std::span<const Step> steps) {
  Step chain{steps[0].work, {steps[0].inputs[0]}, steps.back().outputs};
  for (const Step& step : steps) {
    chain.inputs.insert(chain.inputs.end(), step.inputs.begin() + 1, step.inputs.end());
    for (const int layer : step.layers) add_layer(chain.layers, layer);
  }
  return chain;
}

}  // namespace

void chain_steps(Schedule& schedule, Kernels& kernels, const Backend& backend) {
  std::vector<Step>& steps = schedule.steps;
  if (steps.size() < 2) return;
  std::vector<int> touches(schedule.buffers.size());
  for (const Step& step : steps) {
    for (const View& view : step.inputs) ++touches[view.buffer];
    for (const View& view : step.outputs) ++touches[view.buffer];
  }
  const auto kind = [&](const View& view) { return schedule.buffers[view.buffer].kind; };
  const auto only_feeds = [&](const Step& step, const Step& next) {
    if (step.outputs.size() != 1 || next.outputs.size() != 1 || next.inputs.empty()) return false;
    const View& result = step.outputs[0];
    // A chain writes its result while it still reads, so that may not replace an input.
    return next.inputs[0].buffer == result.buffer && touches[result.buffer] == 2 &&
           same_positions(next.inputs[0], result) && kind(result) == Buffer::Kind::kTemporary &&
           kind(next.outputs[0]) != Buffer::Kind::kInput;
  };
  size_t kept = 0;
  for (size_t first = 0, count = 1; first < steps.size(); first += count, ++kept) {
    count = 1;
    while (count < kLongestChain && first + count < steps.size() &&
           only_feeds(steps[first + count - 1], steps[first + count]))
      ++count;
    for (; count > 1; --count) {
      const auto links = std::span(steps).subspan(first, count);
      if (auto chain = backend.make_chain(links, std::span(kernels).subspan(first, count))) {
        steps[first] = joined(links);
        kernels[first] = std::move(chain);
        break;
      }
    }
    std::swap(steps[kept], steps[first]);
    std::swap(kernels[kept], kernels[first]);
  }
  steps.resize(kept);
  kernels.resize(kept);
}

}  // namespace mxrt::compiler

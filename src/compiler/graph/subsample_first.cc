// A strided 1x1 convolution skips pixels. Where all readers skip the same ones, as after each stage
// of ResNet-50 v1, the layers before them need not compute those.

#include <algorithm>

#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

using ir::Convolution;
using ir::Graph;
using ir::Value;

/// The pixels of an image that are kept, as a stride for each spatial axis. Empty for all of them.
using Sampling = Ints;

Sampling composed(Sampling first, const Sampling& second) {
  for (size_t axis = 0; axis < second.size(); ++axis) first[axis] *= second[axis];
  return std::ranges::all_of(first, [](int64_t stride) { return stride == 1; }) ? Sampling()
                                                                                : first;
}

Shape sampled(Shape shape, const Sampling& sampling) {
  for (size_t axis = 0; axis < sampling.size(); ++axis)
    shape[axis + 2] = ceil_div(shape[axis + 2], sampling[axis]);
  return shape;
}

bool sees_one_pixel(const ir::Window& window) {
  return element_count(window.size) == 1 &&
         std::ranges::all_of(window.padding, [](int64_t margin) { return margin == 0; });
}

/// What each node must compute.
std::vector<Sampling> find_samplings(const Graph& graph) {
  std::vector<Sampling> samplings(graph.size());
  std::vector<bool> is_read(graph.size());
  const auto read = [&](int id, const Sampling& sampling) {
    const bool can_skip = ir::is<Convolution, ir::Elementwise, ir::Cast>(graph[id].primitive);
    samplings[id] = can_skip && (!is_read[id] || samplings[id] == sampling) ? sampling : Sampling();
    is_read[id] = true;
  };
  for (const int output : graph.outputs()) read(output, {});
  for (int id = graph.size() - 1; id >= graph.input_count(); --id) {
    const ir::Node& node = graph[id];
    if (const auto* convolution = std::get_if<Convolution>(&node.primitive)) {
      const ir::Window& window = convolution->window;
      read(node.operands[0],
           sees_one_pixel(window) ? composed(window.stride, samplings[id]) : Sampling());
      read(node.operands[1], {});
    } else {
      for (const int operand : node.operands) read(operand, samplings[id]);
    }
  }
  return samplings;
}

Value subsample(Value x, const Sampling& sampling) {
  const Shape shape = sampled(x.shape(), sampling);
  if (ir::is<ir::Broadcast>(node_of(x).primitive)) {
    // It stays a broadcast, by which other passes know a scale or a bias.
    return broadcast_to(subsample(x.graph().value(node_of(x).operands[0]), sampling), shape);
  }
  if (shape == x.shape()) return x;
  Ints steps{1, 1};
  steps.insert(steps.end(), sampling.begin(), sampling.end());
  return slice(x, Ints(steps.size(), 0), steps, shape);
}

}  // namespace

void subsample_first(Graph& graph) {
  const std::vector<Sampling> samplings = find_samplings(graph);
  if (std::ranges::all_of(samplings, &Sampling::empty)) return;
  graph = ir::rewrite(graph, [&](const ir::Copier& to, int id) {
    ir::Node node = graph[id];
    ir::Values operands = to.operands(id);
    if (auto* convolution = std::get_if<Convolution>(&node.primitive)) {
      Ints& stride = convolution->window.stride;
      for (size_t axis = 0; axis < samplings[id].size(); ++axis)
        stride[axis] *= samplings[id][axis];
      if (!samplings[node.operands[0]].empty()) std::ranges::fill(stride, 1);
    } else if (samplings[id].empty()) {
      return to.copy(id);
    } else {
      for (size_t i = 0; i < operands.size(); ++i) {
        if (samplings[node.operands[i]].empty())
          operands[i] = subsample(operands[i], samplings[id]);
      }
    }
    return to.graph().add(node.primitive, operands,
                          {sampled(node.type.shape, samplings[id]), node.type.dtype});
  });
}

}  // namespace mxrt::compiler

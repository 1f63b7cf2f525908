#include "compiler/passes.h"

namespace mxrt::compiler {

ir::Graph trim_gradients(const ir::Graph& graph) {
  // For each vector, the first element that anything reads.
  Ints first_read(graph.size(), std::numeric_limits<int64_t>::max());
  for (const int output : graph.outputs()) first_read[output] = 0;
  for (int id = graph.input_count(); id < graph.size(); ++id) {
    const auto* slice = std::get_if<ir::Slice>(&graph[id].primitive);
    const int64_t start = slice != nullptr && slice->step == Ints{1} ? slice->start[0] : 0;
    for (const int operand : graph[id].operands)
      first_read[operand] = std::min(first_read[operand], start);
  }
  return ir::rewrite(graph, [&](ir::Graph& target, int id, const ir::Values& operands) {
    ir::Primitive primitive = graph[id].primitive;
    if (auto* gradient = std::get_if<ir::RecurrenceGradient>(&primitive))
      gradient->of_input = first_read[id] < element_count(operands[0].shape());
    return target.add(primitive, operands, graph[id].type);
  });
}

}  // namespace mxrt::compiler

#include "backend/cuda/decomposition.h"

#include "backend/cuda/backend.h"
#include "compiler/plan.h"
#include "ir/decompose.h"

namespace mxrt::cuda {
namespace {

ir::Epilogue take_epilogue(ir::Primitive& primitive) {
  if (auto* product = std::get_if<ir::MatMul>(&primitive))
    return std::exchange(product->epilogue, {});
  auto* convolution = std::get_if<ir::Convolution>(&primitive);
  return convolution != nullptr ? std::exchange(convolution->epilogue, {}) : ir::Epilogue{};
}

ir::Value decomposed(ir::Node node, const ir::Values& in) {
  const ir::Epilogue epilogue = take_epilogue(node.primitive);
  const int addends = (epilogue.bias ? 1 : 0) + (epilogue.residual ? 1 : 0);
  ir::Value result = ir::decompose(node, {in.begin(), in.end() - addends});
  if (epilogue.bias) result = result + ir::along_axis(in[2], 1, result.rank());
  if (epilogue.residual) result = result + in.back();
  return epilogue.relu ? ir::relu(result) : result;
}

}  // namespace

std::unique_ptr<Kernel> make_decomposition(Device& device, const Step& step) {
  ir::Graph graph;
  ir::Values operands;
  compiler::Interface interface;
  for (const View& input : step.inputs) {
    operands.push_back(graph.add_input({input.shape, input.dtype}));
    interface.inputs.push_back({input.strides});
  }
  const View& output = step.outputs[0];
  const ir::Node node{
      std::get<ir::Primitive>(step.work), ir::ids_of(operands), {output.shape, output.dtype}};
  // A plan writes its outputs row-major.
  graph.add_output(ir::transpose(decomposed(node, operands), compiler::order_of(output)));
  return kernel_from([plan = compiler::Plan(graph, interface, backend(device.id()),
                                            compiler::Optimization::kFull)](const Launch& launch) {
    std::vector<compiler::Tensor> inputs;
    for (std::byte* data : launch.operands.first(launch.operands.size() - 1))
      inputs.push_back({data, 0});
    plan.run(inputs, launch.operands.last(1), launch.arguments);
  });
}

}  // namespace mxrt::cuda

#include "backend/cuda/decomposition.h"

#include "backend/cuda/backend.h"
#include "compiler/compile.h"
#include "ir/decompose.h"

namespace mxrt::cuda {

std::unique_ptr<Kernel> make_decomposition(Device& device, const Step& step) {
  ir::Graph graph;
  ir::Values operands;
  compiler::Interface interface;
  for (const View& input : step.inputs) {
    operands.push_back(graph.add_input({input.shape, input.dtype}));
    interface.inputs.push_back({input.strides});
  }
  const ir::Node node{std::get<ir::Primitive>(step.work),
                      ir::ids_of(operands),
                      {step.outputs[0].shape, step.outputs[0].dtype}};
  const ir::Values results = ir::decompose(node, operands);
  // A plan writes its outputs row-major.
  for (size_t i = 0; i < results.size(); ++i)
    graph.add_output(ir::transpose(results[i], compiler::order_of(step.outputs[i])));
  return kernel_from(
      [plan = compiler::compile(std::move(graph), interface, {&backend(device.id())}),
       count = operands.size()](const Launch& launch) {
        std::vector<compiler::Tensor> inputs;
        for (std::byte* data : launch.operands.first(count)) inputs.push_back({data, 0});
        plan.run(inputs, launch.operands.subspan(count), launch.arguments);
      });
}

}  // namespace mxrt::cuda

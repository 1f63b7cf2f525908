// Kernels that make values from nothing.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "philox.inc"
#include "sources.inc"
    ;

}  // namespace

std::unique_ptr<Kernel> make_iota(Device& device, const Step& step) {
  CUfunction iota = device.function(type_aliases(DType::kInt64) + kSource, "mxrt_iota");
  return kernel_from([&device, iota, count = step.outputs[0].size()](const Launch& launch) {
    device.launch(iota, grid_for(count), launch.operands[0], count);
  });
}

std::unique_ptr<Kernel> make_random(Device& device, const Step& step, int stream) {
  const View& result = step.outputs[0];
  CUfunction random = device.function(type_aliases(result.dtype) + kSource, "mxrt_random");
  constexpr int64_t kPhiloxBytes = 16;
  const Grid grid = grid_for(ceil_div(result.size() * size_of(result.dtype), kPhiloxBytes));
  return kernel_from([=, &device, count = result.size()](const Launch& launch) {
    const compiler::RandomKey key = launch.arguments.random;
    device.launch(random, grid, launch.operands[0], count, key.seed, key.offset, Long{stream},
                  device.live_arguments());
  });
}

}  // namespace mxrt::cuda

// Kernels that make values from nothing.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "philox.inc"
    ""  // in this order
#include "draw.inc"
    ""
#include "sources.inc"
    ;

}  // namespace

std::unique_ptr<Kernel> make_iota(Device& device, const Step& step) {
  CUfunction iota = device.function(type_aliases(DType::kInt64) + kSource, "mxrt_iota");
  return kernel_from([&device, iota, count = step.outputs[0].size()](const Launch& launch) {
    device.launch(iota, grid_for(count), launch.operands[0], count);
  });
}

Draws draws_of(Device& device, const Launch& launch, const ir::Random& random, int64_t count) {
  const compiler::RandomKey key = launch.arguments.random;
  return {count,         static_cast<Long>(key.seed), static_cast<Long>(key.offset),
          random.stream, device.live_arguments(),     random.threshold};
}

std::unique_ptr<Kernel> make_random(Device& device, const Step& step, const ir::Random& random) {
  if (random.repeats_attention) {
    fail_as(ErrorKind::kNotImplemented,
            "on a GPU, attention with dropout in a half type has no second-order gradient, since "
            "cuDNN does not tell what it dropped. Compute it in float32.");
  }
  const View& result = step.outputs[0];
  const bool compares = result.dtype == DType::kBool;
  CUfunction function = device.function(type_aliases(result.dtype) + kSource,
                                        compares ? "mxrt_choose" : "mxrt_random");
  const Grid grid = grid_for(ceil_div(result.size() * size_of(result.dtype), kVectorBytes));
  return kernel_from([=, &device, count = result.size()](const Launch& launch) {
    device.launch(function, grid, launch.operands[0], draws_of(device, launch, random, count));
  });
}

}  // namespace mxrt::cuda

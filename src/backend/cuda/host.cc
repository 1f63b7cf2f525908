// A host function among a GPU's kernels.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

std::unique_ptr<Kernel> make_host(Device& device, const Step& step, const ir::Host& host) {
  Ints bytes;
  Ints offsets{0};
  for (const View* operand : step.operands()) {
    bytes.push_back(operand->size() * size_of(operand->dtype));
    offsets.push_back(offsets.back() + round_up(bytes.back(), kVectorBytes));
  }
  return kernel_from([=, &device](const Launch& launch) {
    device.forbid_capture("one of its operators computes on the host");
    const Owned<void*, cuMemFreeHost> pinned(output_of(cuMemHostAlloc, offsets.back(), 0));
    std::vector<std::byte*> operands;
    for (size_t i = 0; i < bytes.size(); ++i) {
      operands.push_back(static_cast<std::byte*>(pinned.get()) + offsets[i]);
      if (i + 1 < bytes.size() && bytes[i] > 0)
        cuMemcpyDtoHAsync(operands[i], address_of(launch.operands[i]), bytes[i], device.stream());
    }
    device.wait();
    (*host.function)(operands);
    cuMemcpyHtoDAsync(address_of(launch.operands.back()), operands.back(), bytes.back(),
                      device.stream());
    device.wait();
  });
}

}  // namespace mxrt::cuda

#include <algorithm>

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "transpose.inc"
    ;

}  // namespace

std::unique_ptr<Kernel> try_transpose(Device& device, const Step& step) {
  using compiler::LoopAxis;
  if (!std::get<compiler::Loop>(step.work).is_copy()) return nullptr;
  std::vector<LoopAxis> axes = merged_axes(step);
  const auto take_unbroken = [&](size_t operand) -> std::optional<LoopAxis> {
    const auto found = std::find_if(axes.begin(), axes.end(), [&](const LoopAxis& axis) {
      return axis.strides[operand] == 1 && axis.size >= kTransposeTile / 2;
    });
    if (found == axes.end()) return std::nullopt;
    LoopAxis axis = std::move(*found);
    axes.erase(found);
    return axis;
  };
  const std::optional<LoopAxis> columns = take_unbroken(0);
  const std::optional<LoopAxis> rows = take_unbroken(1);
  if (!columns || !rows || axes.size() > 1) return nullptr;
  const LoopAxis batch = axes.empty() ? LoopAxis{1, {0, 0}, false} : axes[0];
  const Divisor row_tiles = divisor(ceil_div(rows->size, kTransposeTile));
  const Divisor column_tiles = divisor(ceil_div(columns->size, kTransposeTile));
  CUfunction transpose =
      device.function(sized_alias(size_of(step.outputs[0].dtype)) + kSource, "mxrt_transpose");
  return kernel_from([=, &device](const Launch& launch) {
    device.launch(transpose, {batch.size * row_tiles.size * column_tiles.size}, launch.operands[0],
                  launch.operands[1], rows->size, columns->size, row_tiles, column_tiles,
                  rows->strides[0], columns->strides[1], batch.strides[0], batch.strides[1]);
  });
}

}  // namespace mxrt::cuda

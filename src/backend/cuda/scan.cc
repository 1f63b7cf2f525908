// Running sums.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kScan =
#include "scan.inc"
    ;

}  // namespace

std::unique_ptr<Kernel> make_scan(Device& device, const View& input) {
  const DType total = is_float(input.dtype) ? DType::kFloat64 : DType::kInt64;
  const std::string source =
      join_text(type_aliases(input.dtype), "using Total = ", storage_type(total), ";\n", kScan);
  CUfunction add_up = device.function(source, "mxrt_scan_totals");
  CUfunction finish = device.function(source, "mxrt_scan_finish");
  const Long length = input.shape[1];
  const Shape shape{input.shape[0], ceil_div(length, kScanChunk), input.shape[2]};
  const View totals{.shape = shape, .strides = row_major_strides(shape), .dtype = total};
  const Lines chunks = lines_of(shape, totals.strides);
  const std::shared_ptr<Kernel> scan_totals = shape[1] > 1 ? make_scan(device, totals) : nullptr;
  const int64_t totals_bytes = totals.size() * size_of(total);
  const auto scan = [=, &device](const Launch& launch) {
    const Grid grid = grid_for(chunks.elements);
    if (scan_totals) {
      device.launch(add_up, grid, launch.operands[0], launch.scratch, chunks, length);
      scan_totals->run({std::array{launch.scratch, launch.scratch}, launch.scratch + totals_bytes,
                        launch.arguments});
    }
    device.launch(finish, grid, launch.operands[0], launch.scratch, launch.operands[1], chunks,
                  length);
  };
  return kernel_from(scan, scan_totals ? totals_bytes + scan_totals->scratch_bytes() : 0);
}

}  // namespace mxrt::cuda

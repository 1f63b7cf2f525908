// Sorting and running sums.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSort =
#include "sort.inc"
    ;
constexpr const char* kScan =
#include "scan.inc"
    ;

}  // namespace

std::unique_ptr<Kernel> make_arg_sort(Device& device, const View& keys, bool descending) {
  const std::string source = type_aliases(keys.dtype) + kSort;
  CUfunction sort_tiles = device.function(source, "mxrt_sort_tiles");
  CUfunction merge = device.function(source, "mxrt_sort_merge");
  const Lines lines = lines_of(keys.shape, keys.strides);
  int merges = 0;
  while (Long{kSortTile} << merges < lines.length.size) ++merges;
  const auto sort = [=, &device](const Launch& launch) {
    // The passes take turns at two buffers, and end in the output.
    const std::array buffers{launch.operands[1], launch.scratch};
    const Grid grid = grid_for(lines.elements);
    device.launch(sort_tiles, grid, launch.operands[0], buffers[merges % 2], lines,
                  Long{descending});
    for (int pass = 0; pass < merges; ++pass) {
      device.launch(merge, grid, launch.operands[0], buffers[(merges - pass) % 2],
                    buffers[(merges - pass - 1) % 2], lines, Long{descending},
                    Long{kSortTile} << pass);
    }
  };
  return kernel_from(sort, merges > 0 ? lines.elements * size_of(DType::kInt64) : 0);
}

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

// Stable sorting and top-k.

#include <bit>

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSortKey =
#include "sort_key.inc"
    ;
constexpr const char* kSort =
#include "sort.inc"
    ;
constexpr const char* kRadixSort =
#include "radix_sort.inc"
    ;

/// Up to this k, each round of selection leaves at most a quarter of a line.
constexpr int64_t kMostToSelect = kSortTile / 4;
/// Up to this length, merging tiles makes no more passes than a radix sort, in far fewer launches.
constexpr int64_t kLongestToMerge = int64_t{kSortTile} * 16;

int64_t key_bytes(DType dtype) { return std::max<int64_t>(size_of(dtype), 4); }

std::string key_source(DType dtype) {
  const auto unsigned_type = [](int64_t bytes) {
    constexpr std::array kNames{"char", "short", "int", "long long"};
    return join_text("unsigned ", kNames[std::countr_zero(static_cast<uint64_t>(bytes))]);
  };
  return join_text(type_aliases(dtype), "using Bits = ", unsigned_type(size_of(dtype)),
                   ";\nusing Key = ", unsigned_type(key_bytes(dtype)), ";\n", kSortKey);
}

Long ceil_log2(int64_t size) {
  return std::countr_zero(std::bit_ceil(static_cast<uint64_t>(size)));
}

/// A launch that cuts lines of `length` into tiles, and keeps the best of each, in order.
class TileSort {
 public:
  TileSort(Device& device, const View& keys, bool descending, int64_t length, int64_t keep)
      : device_(&device),
        function_(device.function(key_source(keys.dtype) + kSort, "mxrt_sort_tiles")),
        lines_(lines_of(keys.shape, keys.strides)),
        descending_(descending),
        line_count_(keys.shape[0] * keys.shape[2]),
        length_(length),
        pieces_(divisor(ceil_div(length, kSortTile))),
        piece_shift_(ceil_log2(std::min<int64_t>(length, kSortTile))),
        keep_(keep) {}

  /// The length of the lines that it writes.
  Long kept() const { return length_ / kSortTile * keep_ + std::min(keep_, length_ % kSortTile); }
  int64_t kept_bytes() const { return line_count_ * kept() * size_of(DType::kInt64); }

  void operator()(const std::byte* x, const std::byte* candidates, std::byte* order) const {
    device_->launch(function_, {ceil_div(line_count_ * pieces_.size << piece_shift_, kSortTile)}, x,
                    candidates, order, lines_, descending_, line_count_, length_, pieces_,
                    piece_shift_, ceil_log2(keep_), keep_, kept());
  }

 private:
  Device* device_;
  CUfunction function_;
  Lines lines_;
  Long descending_, line_count_, length_;
  Divisor pieces_;
  Long piece_shift_, keep_;
};

/// Rounds of selection, each among the winners of the last, until a line fits in one tile.
std::unique_ptr<Kernel> make_selection(Device& device, const View& keys, bool descending,
                                       int64_t keep) {
  std::vector<TileSort> rounds{{device, keys, descending, keys.shape[1], keep}};
  int64_t scratch_bytes = 0;
  while (rounds.back().kept() > keep) {
    scratch_bytes += rounds.back().kept_bytes();
    rounds.emplace_back(device, keys, descending, rounds.back().kept(), keep);
  }
  const auto select = [rounds](const Launch& launch) {
    const std::byte* candidates = nullptr;
    std::byte* winners = launch.scratch;
    for (const TileSort& round : std::span(rounds).first(rounds.size() - 1)) {
      round(launch.operands[0], candidates, winners);
      candidates = winners;
      winners += round.kept_bytes();
    }
    rounds.back()(launch.operands[0], candidates, launch.operands[1]);
  };
  return kernel_from(select, scratch_bytes);
}

std::unique_ptr<Kernel> make_merge_sort(Device& device, const View& keys, bool descending,
                                        Long keep) {
  const Lines lines = lines_of(keys.shape, keys.strides);
  const TileSort sort_tiles(device, keys, descending, lines.length.size, kSortTile);
  CUfunction merge = device.function(key_source(keys.dtype) + kSort, "mxrt_sort_merge");
  const Long merges = ceil_log2(ceil_div(lines.length.size, kSortTile));
  const auto sort = [=, &device](const Launch& launch) {
    const auto runs = [&](Long pass) {
      return pass == merges ? launch.operands[1]
                            : launch.scratch + pass % 2 * sort_tiles.kept_bytes();
    };
    sort_tiles(launch.operands[0], nullptr, runs(0));
    for (Long pass = 0; pass < merges; ++pass) {
      device.launch(merge, grid_for(lines.elements), launch.operands[0], runs(pass), runs(pass + 1),
                    lines, Long{descending}, Long{kSortTile} << pass,
                    pass + 1 == merges ? keep : lines.length.size);
    }
  };
  return kernel_from(sort, std::min<Long>(merges, 2) * sort_tiles.kept_bytes());
}

std::unique_ptr<Kernel> make_radix_sort(Device& device, const View& keys, bool descending,
                                        Long keep) {
  const Lines lines = lines_of(keys.shape, keys.strides);
  const DType place = lines.length.size <= INT32_MAX ? DType::kInt32 : DType::kInt64;
  const std::string source =
      join_text(key_source(keys.dtype), "using Place = ", storage_type(place), ";\n", kRadixSort);
  CUfunction count = device.function(source, "mxrt_radix_count");
  CUfunction move = device.function(source, "mxrt_radix_move");
  const Divisor tiles = divisor(ceil_div(lines.length.size, kSortTile));
  const Shape shape{keys.shape[0] * keys.shape[2], kThreads * tiles.size, 1};
  const std::shared_ptr<Kernel> scan = make_scan(
      device, {.shape = shape, .strides = row_major_strides(shape), .dtype = DType::kInt64});

  // The scratch has two buffers of keys and positions, then the counts, then the scan's own.
  const int64_t room = ceil_div(lines.elements, kThreads) * kThreads;
  const int64_t keys_bytes = room * key_bytes(keys.dtype);
  const int64_t buffer_bytes = keys_bytes + room * size_of(place);
  const int64_t counts_bytes = element_count(shape) * size_of(DType::kInt64);
  const auto sort = [=, &device, grid = Grid{shape[0] * tiles.size},
                     passes = Long{size_of(keys.dtype)}](const Launch& launch) {
    std::byte* counts = launch.scratch + 2 * buffer_bytes;
    for (Long pass = 0; pass < passes; ++pass) {
      std::byte* from = launch.scratch + (pass + 1) % 2 * buffer_bytes;
      std::byte* to = launch.scratch + pass % 2 * buffer_bytes;
      const std::byte* from_keys = pass > 0 ? from : nullptr;
      device.launch(count, grid, launch.operands[0], from_keys, counts, lines, Long{descending},
                    tiles, 8 * pass);
      scan->run({std::array{counts, counts}, counts + counts_bytes, launch.arguments});
      device.launch(move, grid, launch.operands[0], from_keys, from + keys_bytes, counts, to,
                    to + keys_bytes, pass + 1 == passes ? launch.operands[1] : nullptr, lines,
                    Long{descending}, tiles, 8 * pass, keep);
    }
  };
  return kernel_from(sort, 2 * buffer_bytes + counts_bytes + scan->scratch_bytes());
}

}  // namespace

std::unique_ptr<Kernel> make_arg_sort(Device& device, const View& keys, bool descending,
                                      int64_t keep) {
  const int64_t length = keys.shape[1];
  if (length <= kSortTile || keep <= kMostToSelect)
    return make_selection(device, keys, descending, keep);
  return length <= kLongestToMerge ? make_merge_sort(device, keys, descending, keep)
                                   : make_radix_sort(device, keys, descending, keep);
}

}  // namespace mxrt::cuda

// A matrix, or the im2col matrix of an image, times a packed weight.

#include <optional>

#include "backend/cpu/activation.h"
#include "backend/cpu/conv/bands.h"
#include "backend/cpu/gemm/block_gemm.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

/// A block of the left matrix and one panel stay in the second-level cache.
constexpr int64_t kDepthBlock = 768;
/// A weight of so many elements stays in the cache from one block of rows to the next.
constexpr int64_t kSmallWeight = 32768;
/// So many rows take long enough to hide the fetching of a whole weight.
constexpr int64_t kManyRows = 48;
/// The panels in one thread's item of work. An item that must first fill a buffer has more.
constexpr int64_t kPanelGroup = 4;
constexpr int64_t kPanelsPerBuffer = 16;

/// An axis in nearly equal pieces, which begin at multiples of `unit`.
class Pieces {
 public:
  /// None is longer than `most`, and there are a multiple of `ways` if the axis allows.
  Pieces(int64_t size, int64_t unit, int64_t most, int64_t ways)
      : size_(size),
        unit_(unit),
        units_(ceil_div(size, unit)),
        count_(std::min(round_up(ceil_div(units_, most / unit), ways), units_)) {}

  int64_t count() const { return count_; }
  Range operator[](int64_t i) const { return {start(i), start(i + 1) - start(i)}; }

 private:
  int64_t start(int64_t i) const { return std::min(units_ * i / count_ * unit_, size_); }

  int64_t size_, unit_, units_, count_;
};

int64_t tile_rows() { return current_isa() == Isa::kAvx512 ? Panel<16>::kRows : Panel<8>::kRows; }

/// Rows a multiple of 4 KiB apart share one set of the first-level cache. It has eight ways, too
/// few for the twelve rows that AVX-512 takes at a time.
bool crowds_cache(const Strided& left) {
  return current_isa() == Isa::kAvx512 && left.column_stride == 1 && left.row_stride % 1024 == 0;
}

class Gemm final : public Banded {
 public:
  Gemm(const Step& step, int64_t rows, Strided left, std::optional<Im2col> im2col, Unpacked weight)
      : left_(left),
        im2col_(std::move(im2col)),
        weight_(weight),
        post_ops_(PostOps::of(step)),
        activation_(step),
        residual_(step.updated_input),
        line_(step.outputs[0].shape.back()),
        packed_(step.packed_weight),
        threads_(threads_for(rows * weight.columns.size * ceil_div(weight.rows.size, 8))),
        small_(weight.packed_size() <= kSmallWeight),
        // With few rows at a time, the result is written nearly in order.
        row_block_(small_ ? 24 : Block::kMostRows),
        depth_block_(ceil_div(weight.rows.size, ceil_div(weight.rows.size, kDepthBlock))),
        buffered_(im2col_ || (weight.panels() >= kPanelGroup && crowds_cache(left))),
        // With the same rows in each layer, a thread finds its input in its own cache.
        by_row_(rows / threads_ >= kManyRows ||
                rows * (weight.rows.size + weight.columns.size) > weight.packed_size()),
        // Blocks end with a whole tile of registers, unless that would load threads unevenly.
        row_blocks_(rows, rows / threads_ >= kManyRows ? tile_rows() : 1, row_block_,
                    by_row_ ? threads_ : 1),
        panel_groups_(weight.panels(), 1,
                      small_      ? weight.panels()
                      : buffered_ ? kPanelsPerBuffer
                                  : kPanelGroup,
                      by_row_ ? 1 : threads_) {}

  int64_t scratch_bytes() const override {
    return (threads_ * buffer_size() + (packed_ ? 0 : weight_.packed_size())) * kFloat;
  }

  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto pack = [weight = weight_](const Launch& launch) {
      weight.pack(launch.operand<float>(0), launch.operand<float>(1));
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{"panels", weight_.packed_size() * kFloat, kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
    tally(Tally::kPanelGemm);
    auto* buffers = reinterpret_cast<float*>(launch.scratch);
    float* panels = packed_ ? launch.operand<float>(1) : buffers + threads_ * buffer_size();
    if (!packed_) weight_.pack(launch.operand<float>(1), panels);
    const int64_t blocks = row_blocks_.count();
    const int64_t groups = panel_groups_.count();
    parallel_items(blocks * groups, threads_, [&](int64_t item, int part) {
      for (int64_t k = 0; k < weight_.rows.size; k += depth_block_) {
        multiply_rows(launch, panels, buffers + part * buffer_size(),
                      row_blocks_[by_row_ ? item / groups : item % blocks],
                      {k, std::min(depth_block_, weight_.rows.size - k)},
                      panel_groups_[by_row_ ? item % groups : item / blocks]);
      }
    });
  }

  int64_t band_scratch_bytes() const override { return buffer_size() * kFloat; }

  void run_band(const Launch& launch, Range lines) const override {
    const Pieces blocks(lines.count * line_, tile_rows(), row_block_, 1);
    for (int64_t i = 0; i < blocks.count(); ++i) {
      for (int64_t k = 0; k < weight_.rows.size; k += depth_block_) {
        multiply_rows(launch, launch.operand<float>(1), reinterpret_cast<float*>(launch.scratch),
                      {lines.first * line_ + blocks[i].first, blocks[i].count},
                      {k, std::min(depth_block_, weight_.rows.size - k)}, {0, weight_.panels()});
      }
    }
  }

 private:
  static constexpr int64_t kFloat = sizeof(float);

  int64_t buffer_stride() const { return Im2col::stride_for(depth_block_); }
  int64_t buffer_size() const { return buffered_ ? row_block_ * buffer_stride() : 0; }

  Strided left_block(const float* left, float* buffer, Range rows, Range depth) const {
    if (im2col_) {
      im2col_->unfold(left, rows, depth, buffer, buffer_stride());
    } else {
      left += rows.first * left_.row_stride + depth.first * left_.column_stride;
      if (!buffered_) return {left, left_.row_stride, left_.column_stride};
      for (int64_t row = 0; row < rows.count; ++row)
        std::copy_n(left + row * left_.row_stride, depth.count, buffer + row * buffer_stride());
    }
    return {buffer, buffer_stride(), 1};
  }

  void multiply_rows(const Launch& launch, const float* packed, float* buffer, Range rows,
                     Range depth, Range panels) const {
    const int64_t width = panel_width();
    const int64_t stride = weight_.columns.size;
    Block block{.left = left_block(launch.operand<float>(0), buffer, rows, depth),
                .rows = rows.count,
                .depth = depth.count,
                .stride = stride};
    if (depth.end() == weight_.rows.size) block.activation = post_ops_;
    const auto part_of = [&](int64_t panel, int64_t k) {
      return packed + (panel * weight_.rows.size + k) * width;
    };
    // After a group's last panel comes its next depth, or else the next group.
    const float* after_group = depth.end() < weight_.rows.size
                                   ? part_of(panels.first, depth.end())
                                   : part_of(panels.end() % weight_.panels(), 0);
    for (int64_t panel = panels.first; panel < panels.end(); ++panel) {
      const int64_t at = rows.first * stride + panel * width;
      block.width = std::min(width, stride - panel * width);
      block.panel = part_of(panel, depth.first);
      if (!small_)
        block.next_panel = panel + 1 < panels.end() ? part_of(panel + 1, depth.first) : after_group;
      block.result = reinterpret_cast<float*>(launch.operands.back()) + at;
      if (depth.first > 0) {
        block.addend = block.result;
      } else {
        if (post_ops_.bias) block.bias = launch.operand<float>(2) + panel * width;
        if (residual_ >= 0) block.addend = launch.operand<float>(residual_) + at;
      }
      multiply(block);
    }
    if (activation_ && depth.end() == weight_.rows.size) {
      const int64_t first = panels.first * width;
      activate(reinterpret_cast<float*>(launch.operands.back()) + rows.first * stride + first,
               rows.count, std::min(panels.count * width, stride - first));
    }
  }

  void activate(float* corner, int64_t rows, int64_t columns) const {
    const int64_t stride = weight_.columns.size;
    if (columns == stride) return activation_.apply(corner, rows * stride);
    for (int64_t row = 0; row < rows; ++row) activation_.apply(corner + row * stride, columns);
  }

  Strided left_;
  std::optional<Im2col> im2col_;
  Unpacked weight_;
  PostOps post_ops_;
  Activation activation_;
  int residual_;
  /// For a convolution, the pixels in a line of the result.
  int64_t line_;
  bool packed_;
  int threads_;
  bool small_;
  int64_t row_block_;
  int64_t depth_block_;
  bool buffered_;
  bool by_row_;
  Pieces row_blocks_;
  Pieces panel_groups_;
};

}  // namespace

std::unique_ptr<Kernel> make_panel_gemm(const Step& step) {
  const View& x = step.inputs[0];
  const View& w = step.inputs[1];
  return std::make_unique<Gemm>(step, x.shape[0], Strided{nullptr, x.strides[0], x.strides[1]},
                                std::nullopt,
                                Unpacked{{w.shape[0], w.strides[0]}, {w.shape[1], w.strides[1]}});
}

std::unique_ptr<Kernel> make_im2col_gemm(const Step& step, const Im2col& im2col) {
  const int64_t depth = im2col.columns();
  return std::make_unique<Gemm>(
      step, im2col.rows(), Strided{nullptr, depth, 1},
      im2col.is_image() ? std::nullopt : std::optional(im2col),
      Unpacked{{depth, im2col.taps(), im2col.taps()}, {im2col.output[1], depth}});
}

std::unique_ptr<Kernel> make_pointwise_data_gradient(const Step& step, const Im2col& im2col) {
  const int64_t filters = im2col.output[1];
  return std::make_unique<Gemm>(step, im2col.rows(), Strided{nullptr, filters, 1}, std::nullopt,
                                Unpacked{{filters, im2col.columns()}, {im2col.columns(), 1}});
}

}  // namespace mxrt::cpu

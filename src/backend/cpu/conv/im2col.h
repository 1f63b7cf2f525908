#pragma once

// A channels-last image seen as a matrix: a row for each output pixel of a convolution, with what
// its window sees. The matrix is never whole; kernels copy out or add back a block at a time.

#include "backend/cpu/isa.h"
#include "ir/primitive.h"

namespace mxrt::cpu {

struct Range {
  int64_t first, count;

  int64_t end() const { return first + count; }
};

struct Im2col {
  /// The floats past the end of a row that `unfold` may overwrite.
  static constexpr int64_t kSlack = 8;

  int64_t taps() const { return window.size[0] * window.size[1]; }
  int64_t rows() const { return output[0] * output[2] * output[3]; }
  int64_t columns() const { return taps() * input[1]; }
  /// Whether the image already is the matrix.
  bool is_image() const {
    return taps() == 1 && window.stride == Ints{1, 1} && window.padding == Ints{0, 0};
  }
  /// For a block of so many columns. It is an odd number of cache lines, which spreads the rows
  /// over the cache.
  static int64_t stride_for(int64_t columns) { return (ceil_div(columns + kSlack, 16) | 1) * 16; }

  void unfold(const float* image, Range rows, Range columns, float* block, int64_t stride) const;
  /// Adds each element of a block to the pixel that it stands for.
  void fold(const float* block, int64_t stride, Range rows, Range columns, float* image) const;

  ir::Window window;
  Shape input, output;
};

}  // namespace mxrt::cpu

#include "backend/cpu/conv/im2col.h"

#include <algorithm>

#include "backend/cpu/gemm/panel.h"

namespace mxrt::cpu {
namespace {

using P = Panel<Im2col::kSlack>;

/// Calls body(rows, columns, offset) for runs of a block that are also runs of the image. They
/// count from the block's corner. The offset is the first row's, or -1 for one row's padding.
template <class Body>
void for_each_run(const Im2col& im2col, Range rows, Range columns, const Body& body) {
  const ir::Window& window = im2col.window;
  const int64_t channels = im2col.input[1];
  const int64_t height = im2col.input[2];
  const int64_t line = im2col.input[3] * channels;
  const int64_t down = im2col.output[2];
  const int64_t across = im2col.output[3];
  const int64_t step = window.stride[1] * channels;
  // Without gaps between them, the taps of one line of the window make one run.
  const int64_t merged = window.dilation[1] == 1 ? window.size[1] : 1;
  const int64_t length = merged * channels;
  for (int64_t row = rows.first; row < rows.end();) {
    const int64_t stop = std::min(rows.end(), round_up(row + 1, across));
    const int64_t top = row / across % down * window.stride[0] - window.padding[0];
    const int64_t origin = row / across / down * height * line;
    const int64_t left = row % across * step - window.padding[1] * channels;
    for (int64_t column = columns.first; column < columns.end();) {
      const int64_t count = std::min(columns.end(), round_up(column + 1, length)) - column;
      const int64_t tap = column / length * merged;
      const int64_t h = top + tap / window.size[1] * window.dilation[0];
      const int64_t at = column - columns.first;
      int64_t w = left + tap % window.size[1] * window.dilation[1] * channels + column % length;
      for (int64_t r = row; r < stop;) {
        const int64_t begin = h < 0 || h >= height ? count : std::clamp<int64_t>(-w, 0, count);
        const int64_t end = std::clamp(line - w, begin, count);
        // Rows that see no padding are taken together.
        Range some{r - rows.first, end - begin == count ? stop - r : 1};
        while (some.count > 1 && w + (some.count - 1) * step + count > line) --some.count;
        if (begin > 0) body(some, Range{at, begin}, -1);
        if (end > begin) body(some, Range{at + begin, end - begin}, origin + h * line + w + begin);
        if (count > end) body(some, Range{at + end, count - end}, -1);
        r += some.count;
        w += some.count * step;
      }
      column += count;
    }
    row = stop;
  }
}

void unfold_runs(const Im2col* im2col, const float* image, Range rows, Range columns, float* block,
                 int64_t stride) {
  const int64_t safe = element_count(im2col->input) - Im2col::kSlack;
  const int64_t step = im2col->window.stride[1] * im2col->input[1];
  // Whole vectors are written. What spills over is replaced by the row's next run.
  for_each_run(*im2col, rows, columns, [=](Range some, Range run, int64_t offset) {
    float* to = block + some.first * stride + run.first;
    if (offset < 0) {
      std::fill_n(to, run.count, 0.0F);
    } else if (offset + (some.count - 1) * step + run.count > safe) {
      for (int64_t r = 0; r < some.count; ++r)
        std::copy_n(image + offset + r * step, run.count, to + r * stride);
    } else {
      for (int64_t i = 0; i < run.count; i += P::kLanes) {
#pragma GCC unroll 4
        for (int64_t r = 0; r < some.count; ++r)
          P::at(to + r * stride + i) = P::at(image + offset + r * step + i);
      }
    }
  });
}

void fold_runs(const Im2col* im2col, const float* block, int64_t stride, Range rows, Range columns,
               float* image) {
  const int64_t step = im2col->window.stride[1] * im2col->input[1];
  for_each_run(*im2col, rows, columns, [=](Range some, Range run, int64_t offset) {
    for (int64_t r = 0; offset >= 0 && r < some.count; ++r) {
      const float* from = block + (some.first + r) * stride + run.first;
      float* to = image + offset + r * step;
      int64_t i = 0;
      for (; i + P::kLanes <= run.count; i += P::kLanes) P::at(to + i) += P::at(from + i);
      for (; i < run.count; ++i) to[i] += from[i];
    }
  });
}

}  // namespace

void Im2col::unfold(const float* image, Range rows, Range columns, float* block,
                    int64_t stride) const {
  vectorized<unfold_runs>()(this, image, rows, columns, block, stride);
}

void Im2col::fold(const float* block, int64_t stride, Range rows, Range columns,
                  float* image) const {
  vectorized<fold_runs>()(this, block, stride, rows, columns, image);
}

}  // namespace mxrt::cpu

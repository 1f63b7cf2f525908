// Both gradients of a float32 convolution, as products with its im2col matrix.

#include <cstring>

#include "backend/cpu/conv/im2col.h"
#include "backend/cpu/gemm/block_gemm.h"
#include "backend/cpu/gemm/sgemm.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

using P = Panel<8>;
constexpr int64_t kFloat = sizeof(float);

/// The gradient times the weight gives that of the im2col matrix, which is folded into the image.
class DataGradient final : public Kernel {
 public:
  explicit DataGradient(Im2col im2col)
      : im2col_(std::move(im2col)),
        weight_{{im2col_.output[1], im2col_.columns()},
                {im2col_.columns(), im2col_.taps(), im2col_.taps()}},
        threads_(threads_for_gradient(im2col_)) {}

  int64_t scratch_bytes() const override {
    return kFloat * (threads_ * kRows * stride_ + weight_.packed_size());
  }

  void run(const Launch& launch) const override {
    tally(Tally::kIm2colDataGradient);
    auto* buffers = reinterpret_cast<float*>(launch.scratch);
    float* panels = buffers + threads_ * kRows * stride_;
    weight_.pack(launch.operand<float>(1), panels);
    const int64_t batch = im2col_.input[0];
    const int64_t pixels = im2col_.rows() / batch;
    const int64_t image_size = element_count(im2col_.input) / batch;
    parallel_ranges(batch, threads_, [&](int64_t begin, int64_t end, int part) {
      for (int64_t row = begin * pixels, cleared = begin; row < end * pixels; row += kRows) {
        const Range rows{row, std::min(kRows, end * pixels - row)};
        for (; cleared * pixels < rows.end(); ++cleared)
          std::fill_n(launch.operand<float>(2) + cleared * image_size, image_size, 0.0F);
        add_rows(launch, panels, buffers + part * kRows * stride_, rows);
      }
    });
  }

 private:
  static constexpr int64_t kRows = 72;
  static constexpr int64_t kColumns = 512;

  void add_rows(const Launch& launch, const float* panels, float* buffer, Range rows) const {
    const int64_t filters = im2col_.output[1];
    const int64_t width = panel_width();
    Block block{.left = {launch.operand<float>(0) + rows.first * filters, filters, 1},
                .rows = rows.count,
                .depth = filters,
                .stride = stride_};
    for (int64_t first = 0; first < im2col_.columns(); first += kColumns) {
      const Range columns{first, std::min(kColumns, im2col_.columns() - first)};
      for (int64_t column = first; column < columns.end(); column += width) {
        block.width = std::min(width, round_up(columns.end() - column, width / 2));
        block.panel = panels + column * filters;
        block.result = buffer + column - first;
        multiply(block);
      }
      im2col_.fold(buffer, stride_, rows, columns, launch.operand<float>(2));
    }
  }

  Im2col im2col_;
  Unpacked weight_;
  int threads_;
  int64_t stride_ = Im2col::stride_for(kColumns);
};

/// The gradient, transposed, times the im2col. Both are packed, a chunk of pixels at a time.
class WeightGradient final : public Kernel {
 public:
  explicit WeightGradient(Im2col im2col)
      : im2col_(std::move(im2col)),
        filters_(im2col_.output[1]),
        panels_(ceil_div(im2col_.columns(), P::kWidth)),
        threads_(threads_for_gradient(im2col_)),
        // Splitting the pixels takes a set of totals for each thread; splitting the panels does
        // not.
        by_pixels_(im2col_.rows() >= kChunk * threads_ &&
                   (im2col_.rows() > im2col_.columns() * threads_ || panels_ < threads_)) {}

  int64_t scratch_bytes() const override {
    return kFloat * (sets() * totals_size() + threads_ * buffer_size());
  }

  void run(const Launch& launch) const override {
    tally(Tally::kIm2colWeightGradient);
    parallel_ranges(
        by_pixels_ ? im2col_.rows() : panels_, threads_, [&](int64_t begin, int64_t end, int part) {
          const Range share{begin, end - begin};
          vectorized<add_up>()(this, &launch, by_pixels_ ? share : Range{0, im2col_.rows()},
                               by_pixels_ ? Range{0, panels_} : share, part);
        });
    parallel_ranges(filters_, threads_, [&](int64_t begin, int64_t end, int /*part*/) {
      vectorized<deliver>()(this, &launch, begin, end);
    });
  }

 private:
  static constexpr int64_t kChunk = 256;
  /// The panels that are packed at a time.
  static constexpr int64_t kGroup = 8;
  static constexpr int64_t kLines = 16;
  static constexpr int64_t kLineSize = (kGroup + 1) * P::kWidth;
  /// The gap keeps the packed strips out of each other's cache sets.
  static constexpr int64_t kPanelSize = (kChunk + 1) * P::kWidth;
  static constexpr int64_t kStripSize = kChunk * P::kRows + P::kWidth;

  int sets() const { return by_pixels_ ? threads_ : 1; }
  /// Filters by columns, in panels.
  int64_t totals_size() const { return panels_ * (filters_ | 1) * P::kWidth; }
  int64_t buffer_size() const {
    return kLines * kLineSize + kGroup * kPanelSize + ceil_div(filters_, P::kRows) * kStripSize;
  }

  static void pack_gradient(const float* from, int64_t pixels, int64_t filters, float* strips) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel, from += filters) {
      float* to = strips + pixel * P::kRows;
      int64_t f = 0;
      for (; f + P::kLanes <= filters; f += P::kRows, to += kStripSize) P::at(to) = P::at(from + f);
      for (; f < filters; f += P::kRows, to += kStripSize) {
        for (int i = 0; i < P::kRows; ++i) to[i] = f + i < filters ? from[f + i] : 0;
      }
    }
  }

  void pack_patches(const float* image, Range pixels, Range columns, float* lines,
                    float* panels) const {
    const bool direct = im2col_.is_image() && columns.count % P::kWidth == 0;
    const int64_t stride = direct ? im2col_.columns() : kLineSize;
    for (int64_t first = 0; first < pixels.count; first += kLines) {
      const Range some{pixels.first + first, std::min(kLines, pixels.count - first)};
      if (!direct) im2col_.unfold(image, some, columns, lines, kLineSize);
      const float* from = direct ? image + some.first * stride + columns.first : lines;
      for (int64_t i = 0; i < some.count; ++i, from += stride) {
        float* to = panels + (first + i) * P::kWidth;
        for (int64_t c = 0; c < columns.count; c += P::kWidth, to += kPanelSize) {
          P::at(to) = P::at(from + c);
          P::at(to + P::kLanes) = P::at(from + c + P::kLanes);
        }
      }
    }
  }

  static void add_up(const WeightGradient* self, const Launch* launch, Range pixels, Range panels,
                     int part) {
    const int64_t filters = self->filters_;
    auto* scratch = reinterpret_cast<float*>(launch->scratch);
    float* totals = scratch + part % self->sets() * self->totals_size();
    float* lines = scratch + self->sets() * self->totals_size() + part * self->buffer_size();
    float* packed = lines + kLines * kLineSize;
    float* strips = packed + kGroup * kPanelSize;
    // Unused columns are multiplied too, and must not be subnormal.
    std::fill_n(lines, kLines * kLineSize, 0.0F);
    const int64_t chunk = ceil_div(pixels.count, ceil_div(pixels.count, kChunk));
    for (int64_t first = pixels.first; first < pixels.end(); first += chunk) {
      const Range some{first, std::min(chunk, pixels.end() - first)};
      pack_gradient(launch->operand<float>(1) + first * filters, some.count, filters, strips);
      for (int64_t group = panels.first; group < panels.end(); group += kGroup) {
        const int64_t end = std::min(group + kGroup, panels.end());
        const int64_t column = group * P::kWidth;
        self->pack_patches(launch->operand<float>(0), some,
                           {column, std::min(end * P::kWidth, self->im2col_.columns()) - column},
                           lines, packed);
        for (int64_t f = 0; f < filters; f += P::kRows) {
          for (int64_t panel = group; panel < end; ++panel) {
            float* to = totals + (panel * (filters | 1) + f) * P::kWidth;
            const int64_t rows = std::min<int64_t>(P::kRows, filters - f);
            for (int64_t row = 0; row < rows; ++row) __builtin_prefetch(to + row * P::kWidth, 1);
            P::multiply({strips + f / P::kRows * kStripSize, 1, P::kRows}, rows, some.count,
                        packed + (panel - group) * kPanelSize,
                        [&](int64_t row, int lane, const P::Vector& sum) {
                          auto& total = P::at(to + row * P::kWidth + lane);
                          total = first == pixels.first ? sum : total + sum;
                        });
          }
        }
      }
    }
  }

  /// Adds up the threads' totals for some filters, and writes them row-major.
  static void deliver(const WeightGradient* self, const Launch* launch, int64_t begin,
                      int64_t end) {
    const int64_t columns = self->im2col_.columns();
    const int64_t channels = self->im2col_.input[1];
    const int64_t taps = self->im2col_.taps();
    const int64_t size = self->totals_size();
    for (int64_t first = begin; first < end; first += kGroup) {
      for (int64_t column = 0; column < columns; column += P::kWidth) {
        const int64_t count = std::min(P::kWidth, columns - column);
        std::array<int64_t, P::kWidth> places{};
        for (int64_t i = 0, c = column % channels, tap = column / channels; i < count; ++i) {
          places[i] = c * taps + tap;
          if (++c == channels) c = 0, ++tap;
        }
        for (int64_t f = first; f < std::min(first + kGroup, end); ++f) {
          float* total = reinterpret_cast<float*>(launch->scratch) + column * (self->filters_ | 1) +
                         f * P::kWidth;
          for (int set = 1; set < self->sets(); ++set) {
            for (const int lane : {0, P::kLanes})
              P::at(total + lane) += P::at(total + set * size + lane);
          }
          float* to = launch->operand<float>(2) + f * columns;
          if (taps == 1 && count == P::kWidth) {
            std::memcpy(to + column, total, P::kWidth * kFloat);
          } else {
            for (int64_t i = 0; i < count; ++i) to[places[i]] = total[i];
          }
        }
      }
    }
  }

  Im2col im2col_;
  int64_t filters_;
  int64_t panels_;
  int threads_;
  bool by_pixels_;
};

}  // namespace

/// The gradient, transposed, times an image that already is its im2col matrix.
std::unique_ptr<Kernel> make_pointwise_weight_gradient(const Im2col& im2col) {
  return kernel_from([pixels = im2col.rows(), channels = im2col.input[1],
                      filters = im2col.output[1]](const Launch& launch) {
    tally(Tally::kPointwiseWeightGradient);
    const bool succeeded =
        sgemm('T', 'N', filters, channels, pixels, 1, launch.operand<float>(1), filters,
              launch.operand<float>(0), channels, 0, launch.operand<float>(2), channels);
    require(succeeded, "oneDNN could not multiply the matrices of a 1x1 convolution");
  });
}

int threads_for_gradient(const Im2col& im2col) {
  return threads_for(im2col.rows() * im2col.output[1] * ceil_div(im2col.columns(), 8));
}

std::unique_ptr<Kernel> make_im2col_data_gradient(const Im2col& im2col) {
  return std::make_unique<DataGradient>(im2col);
}

std::unique_ptr<Kernel> make_im2col_weight_gradient(const Im2col& im2col) {
  return std::make_unique<WeightGradient>(im2col);
}

}  // namespace mxrt::cpu

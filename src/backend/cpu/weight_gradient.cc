// The weight gradient of a float32 convolution on AVX2, where oneDNN's channels-last kernel reaches
// little more than half of the arithmetic peak.
//
// For each tap of the window it is a matrix product summed over pixels. A list of the pixel pairs
// that meet at that tap takes care of stride and dilation, and skips the padding.

#include <array>
#include <cstring>

#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

// A block of totals fills 12 of the 16 vector registers.
constexpr int64_t kChannels = 6;
constexpr int64_t kFilters = 16;
constexpr int64_t kBlock = kChannels * kFilters;
/// The output pixels taken at a time, so that a block's operands stay in L1.
constexpr int64_t kChunk = 128;

/// Offsets into the packed image and the packed gradient.
struct Pair {
  int32_t image;
  int32_t gradient;
};

void accumulate(float* totals, const float* image, const float* gradient, const Pair* pair,
                const Pair* end) {
  using Vector = VectorOf<float, kFilters / 2>::Type;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
  Vector sums[2 * kChannels] = {};
  for (; pair != end; ++pair) {
    const auto* filters = reinterpret_cast<const Vector*>(gradient + pair->gradient);
    const float* channels = image + pair->image;
#pragma GCC unroll 6
    for (int64_t c = 0; c < kChannels; ++c) {
      sums[2 * c] += channels[c] * filters[0];
      sums[2 * c + 1] += channels[c] * filters[1];
    }
  }
#pragma GCC unroll 12
  for (int64_t i = 0; i < 2 * kChannels; ++i) reinterpret_cast<Vector*>(totals)[i] += sums[i];
}

/// Copies columns [first, first + kWidth) of a matrix, with zeros for those past its edge.
template <int64_t kWidth>
void pack(float* panel, const float* matrix, int64_t rows, int64_t columns, int64_t first) {
  const int64_t width = std::min(kWidth, columns - first);
  for (int64_t row = 0; row < rows; ++row, panel += kWidth) {
    const float* from = matrix + row * columns + first;
    if (width == kWidth) {
      std::memcpy(panel, from, kWidth * sizeof(float));
    } else {
      for (int64_t i = 0; i < kWidth; ++i) panel[i] = i < width ? from[i] : 0;
    }
  }
}

class WeightGradient final : public Kernel {
 public:
  WeightGradient(const Step& step, ir::Window window)
      : window_(std::move(window)),
        x_(step.inputs[0].shape),
        y_(step.inputs[1].shape),
        taps_(element_count(window_.size)),
        pixels_(y_[0] * y_[2] * y_[3]),
        channel_panels_(ceil_div(x_[1], kChannels)),
        filter_panels_(ceil_div(y_[1], kFilters)) {
    // Splitting the pixels takes a set of totals for each thread; splitting the filters does not.
    constexpr int64_t kMostSpareTotals = int64_t{1} << 18;
    const int threads = threads_for(pixels_ * totals_size() / 8);
    const bool by_pixels = totals_size() <= kMostSpareTotals && pixels_ >= kChunk * threads;
    (by_pixels ? pixel_parts_ : filter_parts_) = threads;
    for (int64_t first = 0; first < pixels_; first += kChunk) {
      const auto [begin, end] = reach(first);
      widest_reach_ = std::max(widest_reach_, end - begin);
    }
  }

  /// Not if much of each block would be padding, or much of each packed image unused.
  bool is_worthwhile() const {
    return totals_size() * 10 <= x_[1] * y_[1] * taps_ * 11 && widest_reach_ <= 2 * taps_ * kChunk;
  }

  int64_t scratch_bytes() const override {
    return totals_bytes() + buffer_bytes() * pixel_parts_ * filter_parts_;
  }

  void run(const Launch& launch) const override {
    const int parts = pixel_parts_ * filter_parts_;
    parallel_ranges(parts, parts,
                    [&](int64_t part, int64_t /*end*/, int /*thread*/) { sum_part(launch, part); });
    parallel_ranges(filter_panels_, parts, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t panel = begin; panel < end; ++panel) deliver(launch, panel);
    });
  }

 private:
  int64_t totals_per_filter_panel() const { return channel_panels_ * taps_ * kBlock; }
  int64_t totals_size() const { return filter_panels_ * totals_per_filter_panel(); }
  int64_t totals_bytes() const { return pixel_parts_ * totals_size() * size_of(DType::kFloat32); }
  int64_t gradient_size() const {
    return ceil_div(filter_panels_, filter_parts_) * kChunk * kFilters;
  }
  /// A thread's packed gradient, packed image, pairs and their counts.
  int64_t buffer_bytes() const {
    return round_up(4 * (gradient_size() + widest_reach_ * kChannels + 2 * taps_ * kChunk + taps_),
                    64);
  }

  int64_t input_position(int axis, int64_t output, int64_t tap) const {
    return output * window_.stride[axis] + tap * window_.dilation[axis] - window_.padding[axis];
  }

  /// The input pixels, in whole rows, that the chunk starting at output pixel `first` can see.
  std::pair<int64_t, int64_t> reach(int64_t first) const {
    const auto input_row = [&](int64_t pixel, int64_t tap, int64_t past) {
      const int64_t row = pixel / y_[3];
      return row / y_[2] * x_[2] +
             std::clamp<int64_t>(input_position(0, row % y_[2], tap) + past, 0, x_[2]);
    };
    const int64_t last = std::min(first + kChunk, pixels_) - 1;
    return {input_row(first, 0, 0) * x_[3], input_row(last, window_.size[0] - 1, 1) * x_[3]};
  }

  void list_pairs(int64_t first, int64_t count, int64_t origin, Pair* pairs,
                  int32_t* counts) const {
    std::fill_n(counts, taps_, 0);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = (first + i) / y_[3];
      const int64_t column = (first + i) % y_[3];
      const int64_t image = row / y_[2] * x_[2];
      for (int64_t tap_row = 0; tap_row < window_.size[0]; ++tap_row) {
        const int64_t h = input_position(0, row % y_[2], tap_row);
        for (int64_t tap_column = 0; h >= 0 && h < x_[2] && tap_column < window_.size[1];
             ++tap_column) {
          const int64_t w = input_position(1, column, tap_column);
          if (w < 0 || w >= x_[3]) continue;
          const int64_t tap = tap_row * window_.size[1] + tap_column;
          pairs[tap * kChunk + counts[tap]++] = {
              static_cast<int32_t>(((image + h) * x_[3] + w - origin) * kChannels),
              static_cast<int32_t>(i * kFilters)};
        }
      }
    }
  }

  void sum_part(const Launch& launch, int64_t part) const {
    const int64_t pixel_part = part / filter_parts_;
    const int64_t first_panel = filter_panels_ * (part % filter_parts_) / filter_parts_;
    const int64_t panels =
        filter_panels_ * (part % filter_parts_ + 1) / filter_parts_ - first_panel;
    float* totals = reinterpret_cast<float*>(launch.scratch) + pixel_part * totals_size() +
                    first_panel * totals_per_filter_panel();
    auto* gradient =
        reinterpret_cast<float*>(launch.scratch + totals_bytes() + part * buffer_bytes());
    float* image = gradient + gradient_size();
    auto* pairs = reinterpret_cast<Pair*>(image + widest_reach_ * kChannels);
    auto* counts = reinterpret_cast<int32_t*>(pairs + taps_ * kChunk);

    std::fill_n(totals, panels * totals_per_filter_panel(), 0.0F);
    const int64_t chunks = ceil_div(pixels_, kChunk);
    for (int64_t chunk = chunks * pixel_part / pixel_parts_;
         chunk < chunks * (pixel_part + 1) / pixel_parts_; ++chunk) {
      const int64_t first = chunk * kChunk;
      const int64_t count = std::min(kChunk, pixels_ - first);
      const auto [begin, end] = reach(first);
      list_pairs(first, count, begin, pairs, counts);
      for (int64_t f = 0; f < panels; ++f) {
        pack<kFilters>(gradient + f * kChunk * kFilters, launch.operand<float>(1) + first * y_[1],
                       count, y_[1], (first_panel + f) * kFilters);
      }
      for (int64_t c = 0; c < channel_panels_; ++c) {
        pack<kChannels>(image, launch.operand<float>(0) + begin * x_[1], end - begin, x_[1],
                        c * kChannels);
        for (int64_t f = 0; f < panels; ++f) {
          float* block = totals + (f * channel_panels_ + c) * taps_ * kBlock;
          for (int64_t tap = 0; tap < taps_; ++tap) {
            const Pair* list = pairs + tap * kChunk;
            accumulate_(block + tap * kBlock, image, gradient + f * kChunk * kFilters, list,
                        list + counts[tap]);
          }
        }
      }
    }
  }

  /// Adds up the parts' totals for one panel of filters, and writes them row-major.
  void deliver(const Launch& launch, int64_t panel) const {
    float* totals = reinterpret_cast<float*>(launch.scratch) + panel * totals_per_filter_panel();
    for (int64_t part = 1; part < pixel_parts_; ++part) {
      const float* more = totals + part * totals_size();
      std::transform(totals, totals + totals_per_filter_panel(), more, totals, std::plus());
    }
    const int64_t filters = std::min(kFilters, y_[1] - panel * kFilters);
    for (int64_t c = 0; c < x_[1]; ++c) {
      const float* from = totals + c / kChannels * taps_ * kBlock + c % kChannels * kFilters;
      for (int64_t f = 0; f < filters; ++f) {
        float* to = launch.operand<float>(2) + ((panel * kFilters + f) * x_[1] + c) * taps_;
        for (int64_t tap = 0; tap < taps_; ++tap) to[tap] = from[tap * kBlock + f];
      }
    }
  }

  ir::Window window_;
  Shape x_;
  Shape y_;
  int64_t taps_;
  int64_t pixels_;
  int64_t channel_panels_;
  int64_t filter_panels_;
  int64_t widest_reach_ = 0;
  int pixel_parts_ = 1;
  int filter_parts_ = 1;
  decltype(&accumulate) accumulate_ = vectorized<accumulate>();
};

}  // namespace

std::unique_ptr<Kernel> try_weight_gradient(const Step& step,
                                            const ir::ConvolutionWeightGradient& c) {
  // oneDNN has a good kernel for a window of one element.
  if (current_isa() != Isa::kAvx2 || c.groups != 1 || c.window.size.size() != 2 ||
      element_count(c.window.size) == 1)
    return nullptr;
  auto kernel = std::make_unique<WeightGradient>(step, c.window);
  return kernel->is_worthwhile() ? std::move(kernel) : nullptr;
}

}  // namespace mxrt::cpu

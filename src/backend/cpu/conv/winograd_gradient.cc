// The weight gradient of a 3x3 convolution of stride 1, by Winograd's method.

#include <cmath>

#include "backend/cpu/conv/winograd_tiles.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu::winograd {
namespace {

/// For each point, the products of the transformed image and gradient are summed over the tiles.
template <class P>
class WeightGradient final : public Kernel {
 public:
  explicit WeightGradient(Tiling tiling)
      : tiling_(std::move(tiling)),
        panels_(tiling_.output[1] / P::kWidth),
        groups_(ceil_div(tiling_.input[1], kGroup)),
        chunks_(ceil_div(tiling_.count, kChunk)),
        chunk_(ceil_div(tiling_.count, chunks_)),
        threads_(thread_count()) {}

  int64_t scratch_bytes() const override {
    return kFloat * (totals_offset() + (chunks_ > 1 ? panels_ * groups_ : threads_) * kTotals);
  }

  void run(const Launch& launch) const override {
    tally(Tally::kWinogradWeightGradient);
    for (int64_t first = 0; first < tiling_.count; first += chunk_) {
      const int64_t count = std::min(chunk_, tiling_.count - first);
      parallel_ranges(count, threads_, [&](int64_t begin, int64_t end, int /*part*/) {
        vectorized<prepare>()(this, &launch, first, begin, end);
      });
      parallel_ranges(panels_ * groups_, threads_, [&](int64_t begin, int64_t end, int part) {
        for (int64_t item = begin; item < end; ++item)
          vectorized<add_up>()(this, &launch, first, count, item, chunks_ > 1 ? item : part);
      });
    }
  }

 private:
  static constexpr int64_t kChunk = 128;
  /// The channels whose totals are worked on together.
  static constexpr int64_t kGroup = 36;
  static constexpr int64_t kTotalsStride = kGroup * P::kWidth + kGap;
  static constexpr int64_t kTotals = kPoints * kTotalsStride;

  /// Of one channel, each with a panel's filters.
  using Taps = std::array<float, 9 * P::kWidth>;

  /// For each of some filters, over one or more channels.
  struct Sizes {
    Peak<P::kLanes> largest;
    std::array<Peak<P::kLanes>, 9> taps;

    void add(const Sizes& other) {
      largest.add(other.largest);
      for (int tap = 0; tap < 9; ++tap) taps[tap].add(other.taps[tap]);
    }
    Peak<P::kLanes> faintest_tap() const {
      Peak<P::kLanes> least = taps[0];
      for (const auto& tap : taps) least.lower_to(tap);
      return least;
    }
  };

  int64_t gradient_stride() const { return chunk_ * P::kWidth + kGap; }
  int64_t gradient_offset(int64_t panel) const {
    return kPoints * (tiling_.point_stride(chunk_) + panel * gradient_stride());
  }
  int64_t totals_offset() const { return gradient_offset(panels_); }

  static void prepare(const WeightGradient* self, const Launch* launch, int64_t first,
                      int64_t begin, int64_t end) {
    const Tiling& tiling = self->tiling_;
    auto* scratch = reinterpret_cast<float*>(launch->scratch);
    const int64_t stride = self->gradient_stride();
    for (int64_t tile = begin; tile < end; ++tile) {
      tiling.transform_input<P>(tiling.pixels<6>(launch->operand<float>(0), first + tile),
                                scratch + tile * tiling.row_stride(),
                                tiling.point_stride(self->chunk_), [](const float* /*vector*/) {});
    }
    for (int64_t tile = begin; tile < end; ++tile) {
      const auto from = tiling.pixels<kSide>(launch->operand<float>(1), first + tile);
      for (int64_t f = 0; f < tiling.output[1]; f += P::kLanes) {
        float* to =
            scratch + self->gradient_offset(f / P::kWidth) + tile * P::kWidth + f % P::kWidth;
        transform<P, transposed(kOutput)>(
            [&](int i, int j) { return from[i * kSide + j] + f; },
            [&](int i, int j, const auto& v) { P::at(to + (i * 6 + j) * stride) = v; });
      }
    }
  }

  static void add_up(const WeightGradient* self, const Launch* launch, int64_t first, int64_t count,
                     int64_t item, int64_t place) {
    const Tiling& tiling = self->tiling_;
    auto* scratch = reinterpret_cast<float*>(launch->scratch);
    const int64_t panel = item / self->groups_;
    const int64_t channels = tiling.input[1];
    const int64_t channel = item % self->groups_ * kGroup;
    const int64_t rows = std::min(kGroup, channels - channel);
    float* totals = scratch + self->totals_offset() + place * kTotals;
    for (int64_t point = 0; point < kPoints; ++point) {
      P::multiply(
          {scratch + point * tiling.point_stride(self->chunk_) + channel, 1, tiling.row_stride()},
          rows, count, scratch + self->gradient_offset(panel) + point * self->gradient_stride(),
          [&](int64_t row, int f, const typename P::Vector& v) {
            auto& total = P::at(totals + point * kTotalsStride + row * P::kWidth + f);
            total = first == 0 ? v : total + v;
          });
    }
    if (first + count == tiling.count) self->deliver(*launch, totals, panel, channel, rows);
  }

  /// Transforms the totals of some channels back. The pairs that should cancel are still in them,
  /// so a channel or a filter is spoiled if they dwarf one of its taps.
  void deliver(const Launch& launch, const float* totals, int64_t panel, int64_t channel,
               int64_t rows) const {
    Taps taps{};
    std::array<Sizes, 2> of_filters{};
    std::array<bool, kGroup> spoiled{};
    for (int64_t row = 0; row < rows; ++row) {
      Peak<P::kLanes> largest;
      Peak<P::kLanes> faintest_tap;
      for (int64_t f = 0; f < P::kWidth; f += P::kLanes) {
        Sizes sizes;
        transform<P, transposed(kWeight)>(
            [&](int i, int j) {
              return totals + (i * 6 + j) * kTotalsStride + row * P::kWidth + f;
            },
            [&](int i, int j, const auto& v) { P::at(&taps[(i * 3 + j) * P::kWidth + f]) = v; });
        // A pixel that reaches any of the four inner rows or columns reaches the first of them.
#pragma GCC unroll 9
        for (const int point : {0, 1, 5, 6, 7, 11, 30, 31, 35})
          sizes.largest.add(P::at(totals + point * kTotalsStride + row * P::kWidth + f));
#pragma GCC unroll 9
        for (int tap = 0; tap < 9; ++tap) {
          sizes.taps[tap].add(P::at(&taps[tap * P::kWidth + f]));
          sizes.largest.add(sizes.taps[tap]);
        }
        of_filters[f / P::kLanes].add(sizes);
        largest.add(sizes.largest);
        faintest_tap.add(sizes.faintest_tap());
      }
      spoiled[row] = dwarfs(largest.of_all(), faintest_tap.of_all());
      write(launch, panel, channel + row, taps);
    }
    for (const Sizes& sizes : of_filters) {
      const Peak<P::kLanes> faintest_tap = sizes.faintest_tap();
      for (int lane = 0; lane < P::kLanes; ++lane) {
        // What is not finite has marked its own channel.
        if (std::isfinite(sizes.largest.of_lane(lane)) &&
            dwarfs(sizes.largest.of_lane(lane), faintest_tap.of_lane(lane)))
          spoiled.fill(true);
      }
    }
    for (int64_t row = 0; row < rows; ++row) {
      if (spoiled[row])
        write(launch, panel, channel + row, sum_directly(launch, panel, channel + row));
    }
  }

  /// Ordinary data gives a ratio of some tens.
  static bool dwarfs(float largest, float tap) {
    constexpr float kWidestRange = 256;
    return !std::isfinite(largest) || largest / kWidestRange > tap;
  }

  Taps sum_directly(const Launch& launch, int64_t panel, int64_t channel) const {
    tally(Tally::kWinogradFallback);
    const Shape& x = tiling_.input;
    const Shape& y = tiling_.output;
    Taps taps{};
    for (int64_t line = 0; line < y[0] * y[2]; ++line) {
      const float* gradient = launch.operand<float>(1) + line * y[3] * y[1] + panel * P::kWidth;
      for (int64_t i = 0; i < 3; ++i) {
        const int64_t h = line % y[2] + i - tiling_.padding[0];
        const int64_t start = (line / y[2] * x[2] + h) * x[3] * x[1] + channel;
        const int64_t width = h >= 0 && h < x[2] ? x[3] : 0;
        // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
        typename P::Vector sums[6] = {};
        for (int64_t column = 0; column < y[3]; ++column) {
#pragma GCC unroll 6
          for (int k = 0; k < 6; ++k) {
            const int64_t w = column + k / 2 - tiling_.padding[1];
            const float seen = w >= 0 && w < width ? launch.operand<float>(0)[start + w * x[1]] : 0;
            sums[k] += seen * P::at(gradient + column * y[1] + k % 2 * P::kLanes);
          }
        }
#pragma GCC unroll 6
        for (int k = 0; k < 6; ++k) P::at(&taps[(i * 6 + k) * P::kLanes]) += sums[k];
      }
    }
    return taps;
  }

  void write(const Launch& launch, int64_t panel, int64_t channel, const Taps& taps) const {
    for (int64_t f = 0; f < P::kWidth; ++f) {
      float* to =
          launch.operand<float>(2) + ((panel * P::kWidth + f) * tiling_.input[1] + channel) * 9;
#pragma GCC unroll 9
      for (int tap = 0; tap < 9; ++tap) to[tap] = taps[tap * P::kWidth + f];
    }
  }

  Tiling tiling_;
  int64_t panels_;
  int64_t groups_;
  int64_t chunks_;
  int64_t chunk_;
  int threads_;
};

}  // namespace

std::unique_ptr<Kernel> make_weight_gradient(Tiling tiling) {
  if (current_isa() == Isa::kAvx512)
    return std::make_unique<WeightGradient<Panel<16>>>(std::move(tiling));
  return std::make_unique<WeightGradient<Panel<8>>>(std::move(tiling));
}

}  // namespace mxrt::cpu::winograd

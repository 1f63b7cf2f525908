// 3x3 convolutions of stride 1 and their data gradients, by Winograd's method.

#include "backend/cpu/activation.h"
#include "backend/cpu/conv/winograd_tiles.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu::winograd {
namespace {

/// Where a weight's element is, as seen by a forward pass or by the data gradient.
struct WeightView {
  int64_t channels;
  int64_t filter_stride;
  int64_t channel_stride;
  bool flipped;

  int tap(int i, int j) const { return flipped ? 8 - i * 3 - j : i * 3 + j; }
};

/// The nine taps of one channel, each with a panel's filters.
template <class P>
void gather_taps(const WeightView& view, const float* weight, int64_t panel, int64_t channel,
                 float* taps) {
  for (int64_t f = 0; f < P::kWidth; ++f) {
    const float* from =
        weight + (panel * P::kWidth + f) * view.filter_stride + channel * view.channel_stride;
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; ++tap) taps[tap * P::kWidth + f] = from[tap];
  }
}

/// For each point, a panel of channels by filters. The first gap gets the largest weight.
template <class P>
void transform_weights(const WeightView* view, const float* weight, int64_t panel, float* to) {
  const int64_t stride = view->channels * P::kWidth + kGap;
  std::array<float, 9 * P::kWidth> taps{};
  Peak<P::kLanes> peak;
  for (int64_t c = 0; c < view->channels; ++c, to += P::kWidth) {
    gather_taps<P>(*view, weight, panel, c, taps.data());
    for (int64_t f = 0; f < P::kWidth; f += P::kLanes) {
      transform<P, kWeight>(
          [&](int i, int j) {
            const float* tap = &taps[view->tap(i, j) * P::kWidth + f];
            peak.add(P::at(tap));
            return tap;
          },
          [&](int i, int j, const auto& v) { P::at(to + (i * 6 + j) * stride + f) = v; });
    }
  }
  *to = peak.of_all();
}

/// Each output errs in proportion to the largest input of its tile, which may therefore be only so
/// many times the largest of its own window. A window of zeros thus gives exactly zero.
constexpr float kWidestRange = 32;

template <class P>
bool is_spoiled(const Tiling& tiling, int64_t tile, const Pixels& from, float largest) {
  if (!(largest < kHuge)) return true;
  const auto is_faint = [&](int64_t top, int64_t left, int64_t side) {
    Peak<P::kLanes> peak;
    for (int64_t i = 0; i < side * side; ++i) {
      const float* pixel = from[(top + i / side) * 6 + left + i % side];
      for (int64_t c = 0; c < tiling.input[1]; c += P::kLanes) peak.add(P::at(pixel + c));
    }
    return peak.of_all() * kWidestRange < largest;
  };
  // The windows of each quarter of the tile share one of the middle pixels, which mostly settles
  // it.
  for (const int64_t top : {0, 2}) {
    for (const int64_t left : {0, 2}) {
      if (!is_faint(2 + top / 2, 2 + left / 2, 1)) continue;
      const auto [rows, columns] = tiling.extent(tile);
      for (int64_t i = top; i < std::min(top + 2, rows); ++i) {
        for (int64_t j = left; j < std::min(left + 2, columns); ++j) {
          if (is_faint(i, j, 3)) return true;
        }
      }
    }
  }
  return false;
}

/// Writes a matrix of tiles by channels for each point, `stride` apart, and marks those spoiled.
template <class P>
void transform_tiles(const Tiling* tiling, const float* image, int64_t begin, int64_t end,
                     float* to, int64_t stride, uint8_t* spoiled) {
  for (int64_t tile = begin; tile < end; ++tile, to += tiling->row_stride()) {
    const Pixels from = tiling->pixels<6>(image, tile);
    Peak<P::kLanes> peak;
    tiling->transform_input<P>(from, to, stride,
                               [&](const float* vector) { peak.add(P::at(vector)); });
    if (is_spoiled<P>(*tiling, tile, from, peak.of_all())) spoiled[tile] = 1;
  }
}

/// Some transformed tiles, and one panel of transformed weights.
struct Block {
  const Tiling* tiling;
  int64_t first, count;
  const float* tiles;
  int64_t point_stride;
  int64_t panel;
  const float* weights;
  float* products;
  const float* bias;
  const float* residual;
  PostOps post_ops;
  float* result;
  /// For each tile of the image.
  const uint8_t* spoiled;

  /// Applies the post-ops. The result may be the residual, so no element may be written twice.
  template <class P>
  void store(int64_t pixel, int64_t f, const typename P::Vector& total) const {
    if (pixel < 0) return;
    const int64_t filter = panel * P::kWidth + f;
    typename P::Vector v = total;
    if (bias != nullptr) v += P::at(bias + filter);
    if (residual != nullptr) v += P::at(residual + pixel + filter);
    P::activate(v, post_ops);
    P::at(result + pixel + filter) = v;
  }
};

/// All but the spoiled tiles.
template <class P>
void convolve(const Block* block) {
  const Block b = *block;
  const int64_t channels = b.tiling->input[1];
  const int64_t stride = b.count * P::kWidth + kGap;
  for (int64_t point = 0; point < kPoints; ++point) {
    float* to = b.products + point * stride;
    P::multiply({b.tiles + point * b.point_stride, b.tiling->row_stride(), 1}, b.count, channels,
                b.weights + point * (channels * P::kWidth + kGap),
                [&](int64_t row, int f, const typename P::Vector& v) {
                  P::at(to + row * P::kWidth + f) = v;
                });
  }
  for (int64_t tile = 0; tile < b.count; ++tile) {
    if (b.spoiled[b.first + tile] != 0) continue;
    const auto offsets = b.tiling->offsets<kSide>(b.first + tile);
    for (int64_t f = 0; f < P::kWidth; f += P::kLanes) {
      transform<P, kOutput>(
          [&](int i, int j) { return b.products + (i * 6 + j) * stride + tile * P::kWidth + f; },
          [&](int i, int j, const auto& total) { b.store<P>(offsets[i * kSide + j], f, total); });
    }
  }
}

/// One row of a tile, given the taps of every channel.
template <class P>
void convolve_row(const Tiling& tiling, const WeightView& view, const float* const* pixels,
                  const float* taps, typename P::Vector* totals) {
  for (int tap = 0; tap < 9; ++tap) {
    const float* const* seen = pixels + tap / 3 * int64_t{6} + tap % 3;
    const float* weights = taps + view.tap(tap / 3, tap % 3) * P::kWidth;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
    typename P::Vector sums[2 * kSide] = {};
    for (int64_t c = 0; c < view.channels; ++c, weights += 9 * P::kWidth) {
#pragma GCC unroll 8
      for (int i = 0; i < 2 * kSide; ++i)
        sums[i] += seen[i / 2][c] * P::at(weights + i % 2 * P::kLanes);
    }
#pragma GCC unroll 8
    for (int i = 0; i < 2 * kSide; ++i) {
      // A gradient has no padding, which an infinite weight would turn into NaN.
      if (!view.flipped || seen[i / 2] != tiling.zeros.data()) totals[i] += sums[i];
    }
  }
}

/// The spoiled tiles, or all, from the image and the weight as they are. `taps` is room to work in.
template <class P>
void convolve_directly(const Block* block, bool all, const WeightView* view, const float* image,
                       const float* weight, float* taps) {
  for (int64_t c = 0; c < view->channels; ++c)
    gather_taps<P>(*view, weight, block->panel, c, taps + c * 9 * P::kWidth);
  for (int64_t tile = block->first; tile < block->first + block->count; ++tile) {
    if (!all && block->spoiled[tile] == 0) continue;
    const Pixels from = block->tiling->pixels<6>(image, tile);
    const auto offsets = block->tiling->offsets<kSide>(tile);
    for (int64_t row = 0; row < block->tiling->extent(tile).first; ++row) {
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
      typename P::Vector totals[2 * kSide] = {};
      convolve_row<P>(*block->tiling, *view, &from[row * 6], taps, totals);
      for (int i = 0; i < 2 * kSide; ++i)
        block->store<P>(offsets[row * kSide + i / 2], i % 2 * P::kLanes, totals[i]);
    }
  }
}

/// The forward pass. The data gradient is one too, with the weights turned around.
template <class P>
class Convolution final : public Kernel {
 public:
  Convolution(const Step& step, Tiling tiling, WeightView view)
      : tiling_(std::move(tiling)),
        view_(view),
        post_ops_(PostOps::of(step)),
        activation_(step),
        residual_(step.updated_input),
        packed_(step.packed_weight),
        panels_(tiling_.output[1] / P::kWidth),
        threads_(thread_count()),
        // The smaller of the two operands is transformed whole, and the other piece by piece.
        by_panel_(tiling_.count <= tiling_.output[1] && panels_ >= threads_),
        chunks_(by_panel_ ? ceil_div(tiling_.count, kChunk)
                          : std::min(round_up(ceil_div(tiling_.count, kChunk), threads_),
                                     tiling_.count)) {}

  int64_t scratch_bytes() const override {
    return kFloat * (shared_size() + threads_ * own_size());
  }

  /// The transformed panels, and then the weight as it was, for spoiled tiles.
  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto pack = [view = view_, panels = panels_, size = panel_size(),
                       plain = panels_ * taps_size()](const Launch& launch) {
      std::copy_n(launch.operand<float>(0), plain, launch.operand<float>(1) + panels * size);
      parallel_ranges(panels, thread_count(), [&](int64_t begin, int64_t end, int /*part*/) {
        for (int64_t panel = begin; panel < end; ++panel) {
          vectorized<transform_weights<P>>()(&view, launch.operand<float>(0), panel,
                                             launch.operand<float>(1) + panel * size);
        }
      });
    };
    return std::make_shared<compiler::Packing>(compiler::Packing{
        "winograd", kFloat * panels_ * (panel_size() + taps_size()), kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
    tally(Tally::kWinograd);
    convolve_all(launch);
    activation_.apply_afterwards(reinterpret_cast<float*>(launch.operands.back()),
                                 element_count(tiling_.output));
  }

 private:
  void convolve_all(const Launch& launch) const {
    std::vector<uint8_t> spoiled(tiling_.count);
    auto* shared = reinterpret_cast<float*>(launch.scratch);
    const float* image = launch.operand<float>(0);
    const float* weight = launch.operand<float>(1);
    const int64_t stride = tiling_.point_stride(by_panel_ ? tiling_.count : kChunk);
    const auto each = [&](int64_t count, const auto& body) {
      parallel_items(count, threads_, [&](int64_t i, int part) {
        body(i, shared + shared_size() + part * own_size());
      });
    };
    const auto first_of = [&](int64_t chunk) { return tiling_.count * chunk / chunks_; };
    const auto multiply = [&](int64_t chunk, const float* tiles, int64_t panel,
                              const float* weights, float* own) {
      const Block block{&tiling_,
                        first_of(chunk),
                        first_of(chunk + 1) - first_of(chunk),
                        tiles,
                        stride,
                        panel,
                        packed_ ? weight + panel * panel_size() : weights,
                        own,
                        post_ops_.bias ? launch.operand<float>(2) : nullptr,
                        residual_ >= 0 ? launch.operand<float>(residual_) : nullptr,
                        post_ops_,
                        reinterpret_cast<float*>(launch.operands.back()),
                        spoiled.data()};
      const bool all = !(block.weights[view_.channels * P::kWidth] < kHuge);
      const auto count = all ? block.count
                             : std::count(block.spoiled + block.first,
                                          block.spoiled + block.first + block.count, 1);
      if (count < block.count) convolve_(&block);
      if (count == 0) return;
      tally(Tally::kWinogradFallback);
      vectorized<convolve_directly<P>>()(&block, all, &view_, image,
                                         packed_ ? weight + panels_ * panel_size() : weight,
                                         own + own_size() - taps_size());
    };
    if (by_panel_) {
      each(tiling_.count, [&](int64_t tile, float* /*own*/) {
        transform_tiles_(&tiling_, image, tile, tile + 1, shared + tile * tiling_.row_stride(),
                         stride, spoiled.data());
      });
      return each(panels_, [&](int64_t panel, float* own) {
        if (!packed_) transform_weights_(&view_, weight, panel, own + kProducts);
        for (int64_t chunk = 0; chunk < chunks_; ++chunk)
          multiply(chunk, shared + first_of(chunk) * tiling_.row_stride(), panel, own + kProducts,
                   own);
      });
    }
    each(packed_ ? 0 : panels_, [&](int64_t panel, float* /*own*/) {
      transform_weights_(&view_, weight, panel, shared + panel * panel_size());
    });
    each(chunks_, [&](int64_t chunk, float* own) {
      transform_tiles_(&tiling_, image, first_of(chunk), first_of(chunk + 1), own + kProducts,
                       stride, spoiled.data());
      for (int64_t panel = 0; panel < panels_; ++panel)
        multiply(chunk, own + kProducts, panel, shared + panel * panel_size(), own);
    });
  }

  /// The most tiles taken at a time.
  static constexpr int64_t kChunk = 36;
  static constexpr int64_t kProducts = kPoints * (kChunk * P::kWidth + kGap);

  int64_t panel_size() const { return kPoints * (view_.channels * P::kWidth + kGap); }
  int64_t taps_size() const { return 9 * view_.channels * P::kWidth; }
  int64_t weights_size(int64_t panels) const { return packed_ ? 0 : panels * panel_size(); }
  int64_t shared_size() const {
    return by_panel_ ? kPoints * tiling_.point_stride(tiling_.count) : weights_size(panels_);
  }
  int64_t own_size() const {
    return kProducts + (by_panel_ ? weights_size(1) : kPoints * tiling_.point_stride(kChunk)) +
           taps_size();
  }

  Tiling tiling_;
  WeightView view_;
  PostOps post_ops_;
  Activation activation_;
  int residual_;
  bool packed_;
  int64_t panels_;
  int threads_;
  bool by_panel_;
  int64_t chunks_;
  decltype(&transform_weights<P>) transform_weights_ = vectorized<transform_weights<P>>();
  decltype(&transform_tiles<P>) transform_tiles_ = vectorized<transform_tiles<P>>();
  decltype(&convolve<P>) convolve_ = vectorized<convolve<P>>();
};

template <class P>
std::unique_ptr<Kernel> make_for(const Step& step) {
  const Shape& input = step.inputs[0].shape;
  if (const auto* c = std::get_if<ir::ConvolutionWeightGradient>(&step.primitive()))
    return make_weight_gradient({input, step.inputs[1].shape, c->window.padding});
  const Shape& output = step.outputs[0].shape;
  if (const auto* c = std::get_if<ir::Convolution>(&step.primitive())) {
    const WeightView plain{input[1], 9 * input[1], 9, false};
    return std::make_unique<Convolution<P>>(step, Tiling(input, output, c->window.padding), plain);
  }
  const Ints& padding = std::get<ir::ConvolutionDataGradient>(step.primitive()).window.padding;
  const WeightView turned{input[1], 9, 9 * output[1], true};
  return std::make_unique<Convolution<P>>(
      step, Tiling(input, output, {2 - padding[0], 2 - padding[1]}), turned);
}

}  // namespace
}  // namespace mxrt::cpu::winograd

namespace mxrt::cpu {

std::unique_ptr<Kernel> make_winograd(const Step& step) {
  return current_isa() == Isa::kAvx512 ? winograd::make_for<Panel<16>>(step)
                                       : winograd::make_for<Panel<8>>(step);
}

}  // namespace mxrt::cpu

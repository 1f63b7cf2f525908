// 3x3 convolutions of stride 1 and their gradients, by Winograd's method.

#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/winograd_tiles.h"

namespace mxrt::cpu::winograd {
namespace {

constexpr int64_t kFloat = sizeof(float);
/// Keeps the points of a panel out of each other's cache sets.
constexpr int64_t kGap = 16;

/// Where a weight's element is, as seen by a forward pass or by the data gradient.
struct WeightView {
  int64_t channels;
  int64_t filter_stride;
  int64_t channel_stride;
  bool flipped;
};

/// For each point, a panel of channels by filters.
template <class P>
void transform_weights(const WeightView* view, const float* weight, int64_t panel, float* to) {
  const int64_t stride = view->channels * P::kWidth + kGap;
  std::array<float, 9 * P::kWidth> taps{};
  for (int64_t c = 0; c < view->channels; ++c, to += P::kWidth) {
    for (int64_t f = 0; f < P::kWidth; ++f) {
      const float* from =
          weight + (panel * P::kWidth + f) * view->filter_stride + c * view->channel_stride;
#pragma GCC unroll 9
      for (int tap = 0; tap < 9; ++tap) taps[tap * P::kWidth + f] = from[tap];
    }
    for (int64_t f = 0; f < P::kWidth; f += P::kLanes) {
      transform<P, kWeight>(
          [&](int i, int j) {
            return &taps[(view->flipped ? 8 - i * 3 - j : i * 3 + j) * P::kWidth + f];
          },
          [&](int i, int j, const auto& v) { P::at(to + (i * 6 + j) * stride + f) = v; });
    }
  }
}

template <class P>
void transform_tiles(const Tiling* tiling, const float* image, int64_t begin, int64_t end,
                     float* to, int64_t stride) {
  tiling->transform_input<P>(image, begin, end, to, stride);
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
  ir::Epilogue epilogue;
  float* result;
};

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
    const auto offsets = b.tiling->offsets<kSide>(b.first + tile);
    for (int64_t f = 0; f < P::kWidth; f += P::kLanes) {
      const int64_t filter = b.panel * P::kWidth + f;
      transform<P, kOutput>(
          [&](int i, int j) { return b.products + (i * 6 + j) * stride + tile * P::kWidth + f; },
          [&](int i, int j, const auto& total) {
            const int64_t pixel = offsets[i * kSide + j];
            if (pixel < 0) return;
            typename P::Vector v = total;
            if (b.bias != nullptr) v += P::at(b.bias + filter);
            if (b.residual != nullptr) v += P::at(b.residual + pixel + filter);
            P::activate(v, b.epilogue);
            P::at(b.result + pixel + filter) = v;
          });
    }
  }
}

/// The forward pass. The data gradient is one too, with the weights turned around.
template <class P>
class Convolution final : public Kernel {
 public:
  Convolution(const Step& step, Tiling tiling, WeightView view, ir::Epilogue epilogue)
      : tiling_(std::move(tiling)),
        view_(view),
        epilogue_(epilogue),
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

  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto pack = [view = view_, panels = panels_, size = panel_size()](const Launch& launch) {
      parallel_ranges(panels, thread_count(), [&](int64_t begin, int64_t end, int /*part*/) {
        for (int64_t panel = begin; panel < end; ++panel) {
          vectorized<transform_weights<P>>()(&view, launch.operand<float>(0), panel,
                                             launch.operand<float>(1) + panel * size);
        }
      });
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{"winograd", kFloat * panels_ * panel_size(), kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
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
                              const float* weights, float* products) {
      const Block block{&tiling_,
                        first_of(chunk),
                        first_of(chunk + 1) - first_of(chunk),
                        tiles,
                        stride,
                        panel,
                        packed_ ? weight + panel * panel_size() : weights,
                        products,
                        epilogue_.bias ? launch.operand<float>(2) : nullptr,
                        residual_ >= 0 ? launch.operand<float>(residual_) : nullptr,
                        epilogue_,
                        reinterpret_cast<float*>(launch.operands.back())};
      convolve_(&block);
    };
    if (by_panel_) {
      each(tiling_.count, [&](int64_t tile, float* /*own*/) {
        transform_tiles_(&tiling_, image, tile, tile + 1, shared + tile * tiling_.row_stride(),
                         stride);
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
                       stride);
      for (int64_t panel = 0; panel < panels_; ++panel)
        multiply(chunk, own + kProducts, panel, shared + panel * panel_size(), own);
    });
  }

 private:
  /// The most tiles taken at a time.
  static constexpr int64_t kChunk = 36;
  static constexpr int64_t kProducts = kPoints * (kChunk * P::kWidth + kGap);

  int64_t panel_size() const { return kPoints * (view_.channels * P::kWidth + kGap); }
  int64_t weights_size(int64_t panels) const { return packed_ ? 0 : panels * panel_size(); }
  int64_t shared_size() const {
    return by_panel_ ? kPoints * tiling_.point_stride(tiling_.count) : weights_size(panels_);
  }
  int64_t own_size() const {
    return kProducts + (by_panel_ ? weights_size(1) : kPoints * tiling_.point_stride(kChunk));
  }

  Tiling tiling_;
  WeightView view_;
  ir::Epilogue epilogue_;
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
    tiling.transform_input<P>(launch->operand<float>(0), first + begin, first + end,
                              scratch + begin * tiling.row_stride(),
                              tiling.point_stride(self->chunk_));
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
    if (first + count < tiling.count) return;
    std::array<float, 9 * P::kWidth> taps{};
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t f = 0; f < P::kWidth; f += P::kLanes) {
        transform<P, transposed(kWeight)>(
            [&](int i, int j) {
              return totals + (i * 6 + j) * kTotalsStride + row * P::kWidth + f;
            },
            [&](int i, int j, const auto& v) { P::at(&taps[(i * 3 + j) * P::kWidth + f]) = v; });
      }
      for (int64_t f = 0; f < P::kWidth; ++f) {
        float* to =
            launch->operand<float>(2) + ((panel * P::kWidth + f) * channels + channel + row) * 9;
#pragma GCC unroll 9
        for (int tap = 0; tap < 9; ++tap) to[tap] = taps[tap * P::kWidth + f];
      }
    }
  }

  Tiling tiling_;
  int64_t panels_;
  int64_t groups_;
  int64_t chunks_;
  int64_t chunk_;
  int threads_;
};

template <class P, class Primitive>
std::unique_ptr<Kernel> choose(const Step& step, const Primitive& c) {
  constexpr bool kOfData = std::is_same_v<Primitive, ir::ConvolutionDataGradient>;
  constexpr bool kOfWeight = std::is_same_v<Primitive, ir::ConvolutionWeightGradient>;
  const ir::Window& window = c.window;
  if (c.groups != 1 || window.size != Ints{3, 3} || window.stride != Ints{1, 1} ||
      window.dilation != Ints{1, 1})
    return nullptr;
  const Shape& input = step.inputs[0].shape;
  const Shape& output = (kOfWeight ? step.inputs[1] : step.outputs[0]).shape;
  Tiling tiling(input, output,
                kOfData ? Ints{2 - window.padding[0], 2 - window.padding[1]} : window.padding);
  // The transforms must be small beside the products, and each weight be used for enough tiles.
  const bool pays = std::min(input[1], output[1]) >= 32 &&
                    tiling.count >= (step.packed_weight ? 12 : 24) &&
                    2 * output[2] * output[3] >= tiling.across * tiling.down * kSide * kSide;
  if (!pays || input[1] % P::kLanes != 0 || output[1] % P::kWidth != 0) return nullptr;
  if constexpr (kOfWeight) {
    return std::make_unique<WeightGradient<P>>(std::move(tiling));
  } else if constexpr (kOfData) {
    const WeightView turned{input[1], 9, 9 * output[1], true};
    return std::make_unique<Convolution<P>>(step, std::move(tiling), turned, ir::Epilogue());
  } else {
    const WeightView plain{input[1], 9 * input[1], 9, false};
    return std::make_unique<Convolution<P>>(step, std::move(tiling), plain, c.epilogue);
  }
}

}  // namespace
}  // namespace mxrt::cpu::winograd

namespace mxrt::cpu {

std::unique_ptr<Kernel> try_winograd(const Step& step, const ir::Primitive& primitive) {
  const auto choose = [&](const auto& c) -> std::unique_ptr<Kernel> {
    if constexpr (requires { c.groups; }) {
      if (current_isa() == Isa::kAvx512) return winograd::choose<Panel<16>>(step, c);
      if (current_isa() == Isa::kAvx2) return winograd::choose<Panel<8>>(step, c);
    }
    return nullptr;
  };
  return std::visit(choose, primitive);
}

}  // namespace mxrt::cpu

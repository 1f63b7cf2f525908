// Convolutions whose groups fit in a vector, depthwise ones among them, and both their gradients.
// Channels lie in the lanes. A lane meets the others of its group in turn: in turn j, lane i ^ j.

#include <limits>
#include <numeric>

#include "backend/cpu/activation.h"
#include "backend/cpu/conv/bands.h"
#include "backend/cpu/gemm/panel.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

/// Neighbours in a row are computed together, and share what they read.
constexpr int kPixels = 8;

/// The pixels of a slide should stay in the first-level cache from one vector of channels to the
/// next. Those that are a multiple of 4 KiB apart compete for its few ways.
int64_t longest_slide(int64_t channels) {
  constexpr int64_t kPeriod = 4096 / sizeof(float);
  return std::clamp<int64_t>(kPeriod / std::gcd(channels, kPeriod), 4, 56);
}

/// Along one axis, some outputs that use the same taps. The nth of those outputs meets the kth of
/// those taps at `offset + n * step + k * gap` in the source.
struct Phase {
  int64_t first_output, outputs;
  int64_t first_tap, taps, tap_step;
  int64_t offset, step, gap;
};

/// A forward pass has one phase. The data gradient has one for each place within a stride.
std::vector<Phase> phases_of(const ir::Window& window, int64_t axis, int64_t outputs,
                             bool backward) {
  if (axis < 0) return {{0, 1, 0, 1, 1, 0, 1, 1}};
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const int64_t padding = window.padding[axis];
  if (!backward) return {{0, outputs, 0, window.size[axis], 1, -padding, stride, dilation}};
  const int64_t common = std::gcd(stride, dilation);
  std::vector<Phase> phases;
  for (int64_t place = 0; place < std::min(stride, outputs); ++place) {
    int64_t tap = window.size[axis] - 1;
    while (tap >= 0 && (place + padding - tap * dilation) % stride != 0) --tap;
    phases.push_back({place, ceil_div(outputs - place, stride), tap,
                      tap < 0 ? 0 : tap / (stride / common) + 1, -stride / common,
                      (place + padding - tap * dilation) / stride, 1, dilation / common});
  }
  return phases;
}

/// Windows slide over `source`, and there is one for each pixel of `target`.
struct Geometry {
  Geometry(const ir::Window& window, int64_t groups, const Shape& source, const Shape& target,
           bool backward)
      : backward(backward),
        channels(source[1]),
        group(channels / groups),
        lanes(grouped_lanes(channels)),
        height(source.size() == 4 ? source[2] : 1),
        width(source.back()),
        down(source.size() == 4 ? target[2] : 1),
        across(target.back()),
        rows(target[0] * down),
        taps(element_count(window.size)),
        line_taps(window.size.back()),
        slide(longest_slide(channels)),
        vertical(phases_of(window, std::ssize(source) - 4, down, backward)),
        horizontal(phases_of(window, std::ssize(source) - 3, across, backward)) {}

  int64_t blocks() const { return ceil_div(channels, lanes); }
  /// The last vector may overlap the one before it.
  int64_t start_of(int64_t block) const { return std::min(block * lanes, channels - lanes); }
  int64_t packed_size() const { return blocks() * group * taps * lanes; }

  /// Calls body(place in the row-major weight, place in the packed one). That has the axes (block,
  /// turn, tap, lane).
  template <class Body>
  void for_each_weight(const Body& body) const {
    for (int64_t block = 0; block < blocks(); ++block) {
      for (int64_t turn = 0; turn < group; ++turn) {
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const int64_t own = start_of(block) + lane;
          const int64_t filter = backward ? own ^ turn : own;
          const int64_t plain = (filter * group + ((filter ^ turn) & (group - 1))) * taps;
          for (int64_t tap = 0; tap < taps; ++tap)
            body(plain + tap, ((block * group + turn) * taps + tap) * lanes + lane);
        }
      }
    }
  }

  bool backward;
  int64_t channels, group, lanes;
  int64_t height, width, down, across, rows;
  int64_t taps, line_taps, slide;
  std::vector<Phase> vertical, horizontal;
};

/// One row of the target. For the weight's gradient, `weights` is written and `target` is read.
struct Row {
  const Geometry* geometry;
  int64_t index;
  const float* source;
  float* weights;
  float* target;
  const float* bias = nullptr;
  PostOps activation{};
};

template <int kLanes, bool kGrouped, bool kOfWeight>
class RowLoop {
 public:
  static void run(const Row* row) {
    const Geometry& g = *row->geometry;
    const int64_t y = row->index % g.down;
    const Phase lines = g.vertical[y % std::ssize(g.vertical)];
    const int64_t top = lines.offset + y / std::ssize(g.vertical) * lines.step;
    const int64_t begin = top < 0 ? ceil_div(-top, lines.gap) : 0;
    const int64_t end =
        std::min(lines.taps, ceil_div(std::max<int64_t>(g.height - top, 0), lines.gap));
    const int64_t line_size = g.width * g.channels;
    const int64_t first_line = row->index / g.down * g.height + top + begin * lines.gap;
    const int64_t step = g.channels * std::ssize(g.horizontal);
    for (const Phase phase : g.horizontal) {
      const bool slides = !kGrouped && !kOfWeight && lines.taps <= 3 && phase.taps == 3 &&
                          phase.gap == 1 && phase.step <= 2;
      const int64_t most = slides ? g.slide : kPixels;
      for (int64_t n = 0; n < phase.outputs; n += most) {
        const Tile tile{
            .source = row->source + first_line * line_size,
            .lines = end - begin,
            .line_step = lines.gap * line_size,
            .weights =
                row->weights + kLanes * ((lines.first_tap + begin * lines.tap_step) * g.line_taps +
                                         phase.first_tap),
            .weight_step = kLanes * lines.tap_step * g.line_taps,
            .left = phase.offset + n * phase.step,
            .count = std::min(most, phase.outputs - n),
            .target =
                row->target + (row->index * g.across + phase.first_output) * g.channels + n * step,
            .target_step = step};
        if (!slides) {
          run_tile(*row, phase, tile);
        } else if (phase.step == 1) {
          slide<1>(*row, phase, tile);
        } else {
          slide<2>(*row, phase, tile);
        }
      }
    }
  }

 private:
  using P = Panel<kLanes>;
  using Vector = typename P::Vector;
  using Lanes = typename VectorOf<int32_t, kLanes>::Type;

  /// Some neighbours in the target, and the lines of the source that they meet.
  struct Tile {
    const float* source;
    int64_t lines, line_step;
    float* weights;
    int64_t weight_step;
    int64_t left, count;
    float* target;
    int64_t target_step;
  };
  struct Line {
    const float* pixels;
    int64_t stride, width, left;
    float* weights;
    int64_t weight_step;
    int64_t count;
    int turn;
  };

  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector's attributes

  static void run_tile(const Row& row, const Phase& phase, const Tile& tile) {
    const Geometry& g = *row.geometry;
    const int64_t channels = g.channels;
    const int64_t group = kGrouped ? g.group : 1;
    const PostOps activation = row.activation;
    for (int64_t first = 0; first < channels; first += kLanes) {
      const int64_t c = std::min(first, channels - kLanes);
      alignas(sizeof(Vector)) Vector held[kPixels];
      const Vector bias = !kOfWeight && row.bias != nullptr ? P::at(row.bias + c) : Vector{};
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i)
        held[i] =
            kOfWeight && i < tile.count ? P::at(tile.target + i * tile.target_step + c) : bias;
      for (int turn = 0; turn < group; ++turn) {
        float* weights = tile.weights + (first * group + int64_t{turn} * kLanes) * g.taps;
        for (int64_t line = 0; line < tile.lines; ++line) {
          meet_line(phase, held,
                    {tile.source + line * tile.line_step + c, channels, g.width, tile.left,
                     weights + line * tile.weight_step, kLanes * phase.tap_step, tile.count, turn});
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < (kOfWeight ? 0 : kPixels); ++i) {
        P::activate(held[i], activation);
        if (i < tile.count) P::at(tile.target + i * tile.target_step + c) = held[i];
      }
    }
  }

  /// A 3x3 depthwise filter stays in registers, and each column of pixels is loaded once.
  template <int kStep>
  static void slide(const Row& row, const Phase& phase, const Tile& tile) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    static constexpr std::array<float, kLanes> kZeros{};
    const int64_t channels = row.geometry->channels;
    const auto width = static_cast<uint64_t>(row.geometry->width);
    const Vector low = Vector{} + (row.activation.relu ? 0 : -kInfinity);
    const Vector high =
        Vector{} + (row.activation.ceiling > 0 ? row.activation.ceiling : kInfinity);
    for (int64_t first = 0; first < channels; first += kLanes) {
      const int64_t c = std::min(first, channels - kLanes);
      const Vector bias = P::at(row.bias != nullptr ? row.bias + c : kZeros.data());
      alignas(sizeof(Vector)) Vector taps[3][3];
      const float* lines[3];
      int64_t steps[3];
#pragma GCC unroll 3
      for (int i = 0; i < 3; ++i) {
        const bool is_there = i < tile.lines;
        const float* weights = tile.weights + first * row.geometry->taps + i * tile.weight_step;
        steps[i] = is_there ? channels : 0;
        lines[i] =
            is_there ? tile.source + i * tile.line_step + c + tile.left * channels : kZeros.data();
#pragma GCC unroll 3
        for (int k = 0; k < 3; ++k)
          taps[k][i] = P::at(is_there ? weights + k * phase.tap_step * kLanes : kZeros.data());
      }
      // The sums of the outputs whose windows have this column last, in the middle, and first.
      Vector last = bias, middle = bias, next = bias;
      auto column = static_cast<uint64_t>(tile.left);
      const auto take = [&](const auto& add) {
        const bool is_inside = column++ < width;
#pragma GCC unroll 3
        for (int i = 0; i < 3; ++i) {
          if (is_inside) add(P::at(lines[i]), i);
          lines[i] += steps[i];
        }
      };
      take([&](const Vector& x, int i) { last += x * taps[0][i]; });
      if constexpr (kStep == 1) {
        take([&](const Vector& x, int i) { last += x * taps[1][i], middle += x * taps[0][i]; });
      }
      float* target = tile.target + c;
      for (int64_t n = tile.count, step = tile.target_step; n > 0; --n, target += step) {
        if constexpr (kStep == 2) take([&](const Vector& x, int i) { last += x * taps[1][i]; });
        take([&](const Vector& x, int i) {
          last += x * taps[2][i];
          if constexpr (kStep == 1) middle += x * taps[1][i];
          next += x * taps[0][i];
        });
        last = low > last ? low : last;  // NaN passes both
        P::at(target) = high < last ? high : last;
        last = kStep == 1 ? middle : next;
        middle = next;
        next = bias;
      }
    }
  }

  static void meet_line(const Phase& phase, Vector* held, Line line) {
    int64_t taps = phase.taps;
    if (phase.gap == 1 && phase.step == 1) {
      for (; taps >= 3; taps -= 3) meet<3, 1>(phase, held, line);
      for (; taps >= 2; taps -= 2) meet<2, 1>(phase, held, line);
    } else if (phase.gap == 1 && phase.step == 2) {
      for (; taps >= 3; taps -= 3) meet<3, 2>(phase, held, line);
    }
    for (; taps > 0; --taps) meet<1, 1>(phase, held, line);
  }

  /// The next kTaps of a line. Each pixel is loaded once for all of them.
  template <int kTaps, int kStep>
  static void meet(const Phase& phase, Vector* held, Line& line) {
    alignas(sizeof(Vector)) Vector taps[kTaps];
    for (int k = 0; k < kTaps; ++k)
      taps[k] = kOfWeight ? Vector{} : P::at(line.weights + k * line.weight_step);
    const int64_t step = kTaps == 1 ? phase.step : 1;
    int64_t at = line.left * line.stride;
#pragma GCC unroll 17
    for (int p = 0; p < (kPixels - 1) * kStep + kTaps; ++p, at += step * line.stride) {
      if (static_cast<uint64_t>(at) >= static_cast<uint64_t>(line.width * line.stride)) continue;
      Vector x = P::at(line.pixels + at);
      if constexpr (kGrouped) exchange(x, line.turn, std::make_integer_sequence<int, kLanes>());
#pragma GCC unroll 3
      for (int k = 0; k < kTaps; ++k) {
        const int i = (p - k) / kStep;
        if (p < k || (p - k) % kStep != 0 || i >= kPixels) continue;
        if constexpr (kOfWeight) {
          if (i < line.count) taps[k] += x * held[i];
        } else {
          held[i] += x * taps[k];
        }
      }
    }
    for (int k = 0; kOfWeight && k < kTaps; ++k)
      P::at(line.weights + k * line.weight_step) += taps[k];
    line.weights += kTaps * line.weight_step;
    line.left += kTaps * phase.gap;
  }

  // NOLINTEND(modernize-avoid-c-arrays)

  template <int... kLane>
  static void exchange(Vector& x, int turn, std::integer_sequence<int, kLane...> /*lanes*/) {
#ifdef __clang__
    x = Vector{x[kLane ^ turn]...};
#else
    x = __builtin_shuffle(x, Lanes{kLane...} ^ turn);
#endif
  }
};

template <bool kOfWeight>
auto row_routine(const Geometry& g) {
  if (g.lanes == 16) {
    return g.group > 1 ? vectorized<RowLoop<16, true, kOfWeight>::run, Isa::kAvx512>()
                       : vectorized<RowLoop<16, false, kOfWeight>::run, Isa::kAvx512>();
  }
  return g.group > 1 ? vectorized<RowLoop<8, true, kOfWeight>::run, Isa::kAvx2>()
                     : vectorized<RowLoop<8, false, kOfWeight>::run, Isa::kAvx2>();
}

void pack(const Geometry& geometry, const float* from, float* to) {
  geometry.for_each_weight([&](int64_t plain, int64_t packed) { to[packed] = from[plain]; });
}

constexpr int64_t kFloat = sizeof(float);

/// The convolution, or its data gradient.
class Grouped final : public Banded {
 public:
  Grouped(const Step& step, Geometry geometry)
      : geometry_(std::move(geometry)),
        post_ops_(PostOps::of(step)),
        activation_(step),
        packed_(step.packed_weight),
        threads_(threads_for(step.outputs[0].size() * geometry_.group)) {}

  int64_t scratch_bytes() const override { return packed_ ? 0 : geometry_.packed_size() * kFloat; }

  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto body = [geometry = geometry_](const Launch& launch) {
      pack(geometry, launch.operand<float>(0), launch.operand<float>(1));
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{join_text("groups of ", geometry_.group),
                          geometry_.packed_size() * kFloat, kernel_from(body)});
  }

  void run(const Launch& launch) const override {
    tally(Tally::kGrouped);
    auto* weights = reinterpret_cast<float*>(packed_ ? launch.operands[1] : launch.scratch);
    if (!packed_) pack(geometry_, launch.operand<float>(1), weights);
    parallel_items(geometry_.rows, threads_,
                   [&](int64_t index, int /*part*/) { compute_row(launch, weights, index); });
  }

  void run_band(const Launch& launch, Range lines) const override {
    for (int64_t index = lines.first; index < lines.end(); ++index)
      compute_row(launch, launch.operand<float>(1), index);
  }

 private:
  void compute_row(const Launch& launch, float* weights, int64_t index) const {
    auto* result = reinterpret_cast<float*>(launch.operands.back());
    const float* bias = post_ops_.bias ? launch.operand<float>(2) : nullptr;
    const Row row{&geometry_, index, launch.operand<float>(0), weights, result, bias, post_ops_};
    routine_(&row);
    const int64_t size = geometry_.across * geometry_.channels;
    activation_.apply(result + index * size, size);
  }

  Geometry geometry_;
  PostOps post_ops_;
  Activation activation_;
  bool packed_;
  int threads_;
  void (*routine_)(const Row*) = row_routine<false>(geometry_);
};

/// Each thread totals its rows in a packed weight of its own.
std::unique_ptr<Kernel> make_weight_gradient(const Step& step, const Geometry& g) {
  const auto threads = static_cast<int>(std::min<int64_t>(
      threads_for(step.inputs[1].size() * g.group), std::max<int64_t>(g.rows, 1)));
  const auto body = [g, threads, routine = row_routine<true>(g)](const Launch& launch) {
    tally(Tally::kGroupedWeightGradient);
    auto* totals = reinterpret_cast<float*>(launch.scratch);
    const int64_t size = g.packed_size();
    parallel_ranges(g.rows, threads, [&](int64_t begin, int64_t end, int part) {
      Row row{&g, begin, launch.operand<float>(0), totals + part * size, launch.operand<float>(1)};
      std::fill_n(row.weights, size, 0.F);
      for (; row.index < end; ++row.index) routine(&row);
    });
    for (int64_t part = 1; part < threads; ++part)
      std::transform(totals, totals + size, totals + part * size, totals, std::plus());
    g.for_each_weight(
        [&](int64_t plain, int64_t packed) { launch.operand<float>(2)[plain] = totals[packed]; });
  };
  return kernel_from(body, threads * g.packed_size() * kFloat);
}

}  // namespace

int64_t grouped_lanes(int64_t channels) {
  return current_isa() == Isa::kAvx512 && channels >= 16 ? 16 : 8;
}

std::unique_ptr<Kernel> make_grouped(const Step& step) {
  const Shape& source = step.inputs[0].shape;
  const Shape& result = step.outputs[0].shape;
  if (const auto* c = std::get_if<ir::Convolution>(&step.primitive()))
    return std::make_unique<Grouped>(step, Geometry(c->window, c->groups, source, result, false));
  if (const auto* c = std::get_if<ir::ConvolutionDataGradient>(&step.primitive()))
    return std::make_unique<Grouped>(step, Geometry(c->window, c->groups, source, result, true));
  const auto& c = std::get<ir::ConvolutionWeightGradient>(step.primitive());
  return make_weight_gradient(step, {c.window, c.groups, source, step.inputs[1].shape, false});
}

}  // namespace mxrt::cpu

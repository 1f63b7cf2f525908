#pragma once

// The routines, written once over vectors.h. They round each step as the unfused graph does, so
// every instruction set gives the same bits.

#include "backend/cpu/int8/routines.h"
#include "backend/cpu/int8/vectors.h"

namespace mxrt::cpu::int8 {
// NOLINTNEXTLINE(google-build-namespaces,cert-dcl59-cpp,misc-anonymous-namespace-in-header)
namespace {  // each instruction set has its own copy

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would be shared between instruction sets

inline constexpr int kPanelVectors = kLanes == 16 ? 4 : 2;
inline constexpr int64_t kCacheLine = 64;

/// Turns sums into results. A row has kVectors, of which the last may be short.
template <int kVectors, Element kResult, Element kResidual = Element::kNone, bool kGelu = false>
class Writer {
 public:
  explicit Writer(const Output& output)
      : output_(output),
        last_(output.columns - int64_t{kVectors - 1} * kLanes),
        bytes_(first_bytes(output.columns)),
        low_(output.low - Floats{}),
        high_(output.high + kRounder - Floats{}) {
    for (int64_t v = 0; kResult != Element::kInt32 && v < kVectors; ++v) {
      scale_[v] = load_floats(output.scale + v * kLanes, count(v));
      bias_[v] = load_floats(output.bias + v * kLanes, count(v));
    }
  }

  [[gnu::always_inline]] void write(int64_t row, const Words* sums) const {
    constexpr int64_t kBytes = kResult >= Element::kInt32 ? 4 : 1;
    auto* result = static_cast<uint8_t*>(output_.result) + row * output_.stride * kBytes;
    Words rounded[kVectors];
#pragma GCC unroll 4
    for (int64_t v = 0; v < kVectors; ++v) {
      if constexpr (kResult == Element::kInt32) {
        store_floats(result + v * sizeof(Words), bits<Floats>(sums[v]), count(v));
      } else if constexpr (kResult == Element::kFloat32) {
        const Floats y = less_or_second(high_, greater_or_second(low_, real(row, v, sums[v])));
        store_floats(result + v * sizeof(Floats), y, count(v));
      } else {
        const Floats y = greater_or_second(real(row, v, sums[v]), low_);  // also for NaN
        rounded[v] = bits<Words>(less_of_positives(y + kRounder, high_));
      }
    }
    if constexpr (kBytes == 1) store_low_bytes<kVectors>(result, rounded, bytes_);
  }

 private:
  /// Adding it leaves the nearest integer in the low bits.
  static constexpr float kRounder = kResult == Element::kFloat32 ? -0.0F : 0x1.8p23F;

  int64_t count(int64_t v) const { return v + 1 < kVectors ? kLanes : last_; }

  [[gnu::always_inline]] Floats real(int64_t row, int64_t v, Words sums) const {
    const Floats y = __builtin_convertvector(sums, Floats) * scale_[v] + bias_[v];
    const int64_t at = row * output_.stride + v * kLanes;
    const auto* residual = static_cast<const uint8_t*>(output_.residual);
    if constexpr (kGelu) {
      return gelu(y) * output_.gelu_factor;
    } else if constexpr (kResidual == Element::kFloat32) {
      return y + load_floats(residual + 4 * at, count(v)) * output_.residual_scale;
    } else if constexpr (kResidual != Element::kNone) {
      const Words other =
          widen < kResidual == Element::kInt8 > (load_bytes(residual + at, count(v)));
      return y + __builtin_convertvector(other, Floats) * output_.residual_scale;
    }
    return y;
  }

  Floats gelu(Floats x) const {
    const auto within = [](Floats y, float low, float high) {
      return less_or_second(high - Floats{}, greater_or_second(low - Floats{}, y));
    };
    const Floats near = within(x, -output_.gelu_reach, output_.gelu_reach);
    const Floats squared = near * near;
    Floats series = output_.gelu_terms[kGeluTermCount - 1] - Floats{};
#pragma GCC unroll 8
    for (int i = kGeluTermCount - 2; i >= 0; --i) series = series * squared + output_.gelu_terms[i];
    return x * within(series * near + 0.5F, 0, 1);
  }

  /// A copy, which the bytes that are written cannot alias.
  Output output_;
  int64_t last_;
  FirstBytes bytes_;
  Floats low_, high_;
  Floats scale_[kVectors]{}, bias_[kVectors]{};
};

/// Writes `rows` rows from `first_row` on.
template <int kVectors, Element kResult, Element kResidual, bool kGelu = false>
void finish(const Words* sums, int64_t first_row, int64_t rows, const Output& output) {
  const Writer<kVectors, kResult, kResidual, kGelu> writer(output);
  for (int64_t row = 0; row < rows; ++row) writer.write(first_row + row, sums + row * kVectors);
}

using Finish = void (*)(const Words*, int64_t, int64_t, const Output&);

template <int kVectors, Element kResult>
Finish finish_with(Element residual) {
  using enum Element;
  if (residual == kNone) return finish<kVectors, kResult, kNone>;
  if (residual == kFloat32) return finish<kVectors, kResult, kFloat32>;
  return residual == kInt8 ? finish<kVectors, kResult, kInt8> : finish<kVectors, kResult, kUint8>;
}

template <int kVectors>
Finish finish_for(const Output& output) {
  using enum Element;
  if (output.gelu_terms != nullptr) return finish<kVectors, kUint8, kNone, true>;
  if (output.result_type == kInt32) return finish<kVectors, kInt32, kNone>;
  return output.result_type == kFloat32 ? finish_with<kVectors, kFloat32>(output.residual_type)
                                        : finish_with<kVectors, kUint8>(output.residual_type);
}

/// The sums of kRows rows, in registers. Each step also fetches a line from `ahead` on.
template <int kRows, int kVectors>
[[gnu::always_inline]] inline void sum_tile(const PanelProduct& product, int64_t row,
                                            const int8_t* ahead, Words* sums) {
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i)
    sums[i] = load<Words>(product.panel + i % kVectors * sizeof(Words));
  const uint8_t* windows[kRows];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) windows[r] = product.image + product.windows[row + r];
  const int8_t* weights = product.panel + kVectors * sizeof(Words);
  const int64_t* run = product.runs;
  const int64_t* const last_run = run + product.run_count;
  do {
    int64_t at = *run;
    const int64_t end = at + 4 * product.steps_per_run;
    do {
      Words columns[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v, weights += int64_t{kLanes} * kStepDepth)
        columns[v] = load_step(weights);
      __builtin_prefetch(ahead, 0, 2);
      ahead += kCacheLine;
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Words repeated = Words{} + load<int32_t>(windows[r] + at);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) add_step(sums[r * kVectors + v], repeated, columns[v]);
      }
      at += 4;
    } while (at != end);
  } while (++run != last_run);
}

/// Each tile fetches its share of the next panel, for as long as that lasts.
inline const int8_t* to_fetch(const PanelProduct& product, int64_t tile) {
  const int64_t fetched = tile * product.run_count * product.steps_per_run * kCacheLine;
  return fetched < product.ahead_bytes ? product.ahead + fetched : product.panel;
}

template <int kRows, int kVectors>
[[gnu::noinline]] void store_tile(const PanelProduct& product, int64_t row, Words* result) {
  Words sums[kRows * kVectors];
  sum_tile<kRows, kVectors>(product, row, to_fetch(product, row / kRows), sums);
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) result[i] = sums[i];
}

/// The usual results are written straight from the registers, which counts where windows are short.
template <int kRows, int kVectors, Element kResidual>
[[gnu::noinline]] void write_tiles(PanelProduct product, int64_t tiles, const Output& output) {
  const Writer<kVectors, Element::kUint8, kResidual> writer(output);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    Words sums[kRows * kVectors];
    sum_tile<kRows, kVectors>(product, tile * kRows, to_fetch(product, tile), sums);
#pragma GCC unroll 24
    for (Words& sum : sums) hold_in_register(sum);
#pragma GCC unroll 8
    for (int64_t r = 0; r < kRows; ++r) {
      asm volatile("" : : "r"(&writer) : "memory");  // or it would take the registers of the sums
      writer.write(tile * kRows + r, sums + r * kVectors);
    }
  }
}

template <int kVectors>
void multiply_panel(const PanelProduct& product, const Output& output) {
  using enum Element;
  // The sums fill 24 of AVX-512's 32 registers, and 12 of the others' 16.
  constexpr int kRows = kVectors > 1 ? 6 : 8;
  // A last tile of one or two rows would wait for its own sums.
  const bool splits_last = kRows == 6 && output.rows > kRows && (output.rows + 5) % kRows < 2;
  const int64_t tiles = output.rows / kRows - (splits_last ? 1 : 0);
  int64_t row = 0;
  if (output.result_type <= kInt8 && output.residual_type <= kInt8 &&
      output.gelu_terms == nullptr) {
    if (output.residual_type == kNone) write_tiles<kRows, kVectors, kNone>(product, tiles, output);
    if (output.residual_type == kInt8) write_tiles<kRows, kVectors, kInt8>(product, tiles, output);
    if (output.residual_type == kUint8)
      write_tiles<kRows, kVectors, kUint8>(product, tiles, output);
    row = tiles * kRows;
  }
  const Finish write = finish_for<kVectors>(output);
  const auto take = [&]<int kCount>(int64_t end) {
    for (Words sums[kCount * kVectors]; row + kCount <= end; row += kCount) {
      store_tile<kCount, kVectors>(product, row, sums);
      write(sums, row, kCount, output);
    }
  };
  take.template operator()<kRows>(tiles * kRows);
  take.template operator()<4>(output.rows);
  take.template operator()<3>(output.rows);
  take.template operator()<2>(output.rows);
  take.template operator()<1>(output.rows);
}

template <int kVectors = kPanelVectors>
void multiply(const PanelProduct& product, const Output& output) {
  if constexpr (kVectors > 1) {
    if (output.columns <= int64_t{kVectors - 1} * kLanes)
      return multiply<kVectors - 1>(product, output);
  }
  multiply_panel<kVectors>(product, output);
}

/// One vector of channels. With a kStride, the window is three pixels wide and has no gaps, so
/// neighbours share what they read.
template <bool kSigned, int kStride>
void sum_windows(const DepthwisePixels& in, int64_t channel, Words* result, int64_t result_stride) {
  constexpr int kCount = DepthwisePixels::kCount;
  const int64_t width = kStride > 0 ? 3 : in.width;
  const int64_t stride = kStride > 0 ? kStride : in.stride;
  const int64_t dilation = kStride > 0 ? 1 : in.dilation;
  Words sums[kCount] = {};
  const int8_t* weights = in.weights + 4 * channel;
  const uint8_t* const* pixels = in.pixels;
  for (int64_t line = 0; line < in.lines; ++line, pixels += in.span) {
#pragma GCC unroll 3
    for (int64_t tap = 0; tap < width; ++tap, weights += 4 * in.channels) {
      const auto weight = load<Words>(weights);
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) {
        const uint8_t* pixel = pixels[i * stride + tap * dilation];
        add_pairs(sums[i], widen<kSigned>(load_bytes(pixel + channel, kLanes)), weight);
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) result[i * result_stride] = sums[i];
}

/// The part of the output that starts `first` columns on.
inline Output columns_of(Output output, int64_t first, int64_t count) {
  const auto offset = [&](Element type) { return type >= Element::kInt32 ? 4 * first : first; };
  output.result = static_cast<uint8_t*>(output.result) + offset(output.result_type);
  if (output.residual != nullptr)
    output.residual = static_cast<const uint8_t*>(output.residual) + offset(output.residual_type);
  if (output.scale != nullptr) {
    output.scale += first;
    output.bias += first;
  }
  output.columns = count;
  return output;
}

template <bool kSigned, int kStride>
void depthwise_channels(const DepthwisePixels& in, const Output& output) {
  Words sums[DepthwisePixels::kCount * kPanelVectors];
  int64_t first = 0;
  const auto take = [&]<int kVectors>() {
    const Finish write = finish_for<kVectors>(output);
    constexpr int64_t kWidth = int64_t{kVectors} * kLanes;
    for (; first + kWidth <= in.channels; first += kWidth) {
      for (int64_t v = 0; v < kVectors; ++v)
        sum_windows<kSigned, kStride>(in, first + v * kLanes, sums + v, kVectors);
      write(sums, 0, output.rows, columns_of(output, first, kWidth));
    }
  };
  take.template operator()<kPanelVectors>();
  take.template operator()<kPanelVectors / 2>();
  take.template operator()<1>();
  if (first == in.channels) return;
  first = in.channels - kLanes;  // the last vector overlaps the one before it
  take.template operator()<1>();
}

template <bool kSigned>
void depthwise_of(const DepthwisePixels& in, const Output& output) {
  if (in.width != 3 || in.dilation != 1 || in.stride > 2)
    return depthwise_channels<kSigned, 0>(in, output);
  in.stride == 1 ? depthwise_channels<kSigned, 1>(in, output)
                 : depthwise_channels<kSigned, 2>(in, output);
}

inline void depthwise(const DepthwisePixels& in, const Output& output) {
  in.is_signed ? depthwise_of<true>(in, output) : depthwise_of<false>(in, output);
}

#ifdef __AVX512VNNI__
/// One vector of channels. A step takes a column of the window, which serves up to three pixels.
template <int kStride>
void sum_columns(DepthwiseLine in, int64_t channel, const Output& output) {
  const Writer<1, Element::kUint8> writer(columns_of(output, channel, kLanes));
  Words weights[3];
  for (int64_t i = 0; i < 3; ++i)
    weights[i] = load<Words>(in.weights + 4 * (i * in.channels + channel));
  int64_t at = channel - in.padding * in.channels;
  const auto next_column = [&, end = static_cast<uint64_t>(in.width * in.channels)] {
    const int64_t here = at;
    at += in.channels;
    return __builtin_expect(static_cast<uint64_t>(here) < end, 1)
               ? interleave(in.above + here, in.middle + here, in.below + here)
               : Words{};
  };
  Words left = next_column();
  Words middle = kStride == 1 ? next_column() : Words{};
  for (int64_t pixel = 0, count = output.rows; pixel < count; ++pixel) {
    if (kStride == 2) middle = next_column();
    const Words right = next_column();
    Words sums{};
    add_step(sums, left, weights[0]);
    add_step(sums, middle, weights[1]);
    add_step(sums, right, weights[2]);
    writer.write(pixel, &sums);
    left = kStride == 1 ? middle : right;
    middle = right;
  }
}

inline void depthwise_line(const DepthwiseLine& in, const Output& output) {
  for (int64_t first = 0; first < in.channels; first += kLanes) {
    const int64_t channel = first + kLanes <= in.channels ? first : in.channels - kLanes;
    in.stride == 1 ? sum_columns<1>(in, channel, output) : sum_columns<2>(in, channel, output);
  }
}
#else
inline constexpr decltype(Routines::depthwise_line) depthwise_line = nullptr;
#endif

// NOLINTEND(modernize-avoid-c-arrays)

inline constexpr Routines kRoutines{kLanes,     kPanelVectors, kStepDepth,
                                    multiply<>, depthwise,     depthwise_line};

}  // namespace
}  // namespace mxrt::cpu::int8

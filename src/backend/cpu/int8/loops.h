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

/// Writes `rows` rows from `first_row` on, whose sums have kVectors each.
template <int kVectors, Element kResult, Element kResidual>
void finish(const Words* sums, int64_t first_row, int64_t rows, const Output& output) {
  const int64_t last = output.columns - int64_t{kVectors - 1} * kLanes;
  const auto count = [&](int v) { return v + 1 < kVectors ? kLanes : last; };
  Floats scale[kVectors];
  Floats bias[kVectors];
  for (int64_t v = 0; kResult != Element::kInt32 && v < kVectors; ++v) {
    scale[v] = load_floats(output.scale + v * kLanes, count(v));
    bias[v] = load_floats(output.bias + v * kLanes, count(v));
  }
  const Floats low = output.low - Floats{};
  const Floats high = output.high - Floats{};
  const float residual_scale = output.residual_scale;
  const int64_t stride = output.stride;
  auto* result = static_cast<uint8_t*>(output.result);
  const auto* residual = static_cast<const uint8_t*>(output.residual);
  for (int64_t row = first_row; row < first_row + rows; ++row, sums += kVectors) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = row * stride + int64_t{v} * kLanes;
      if constexpr (kResult == Element::kInt32) {
        store_floats(result + 4 * at, bits<Floats>(sums[v]), count(v));
        continue;
      }
      Floats y = __builtin_convertvector(sums[v], Floats) * scale[v] + bias[v];
      if constexpr (kResidual == Element::kFloat32) {
        y += load_floats(residual + 4 * at, count(v)) * residual_scale;
      } else if constexpr (kResidual != Element::kNone) {
        const Words other =
            widen < kResidual == Element::kInt8 > (load_bytes(residual + at, count(v)));
        y += __builtin_convertvector(other, Floats) * residual_scale;
      }
      if constexpr (kResult == Element::kFloat32) {
        store_floats(result + 4 * at, less_or_second(high, greater_or_second(low, y)), count(v));
      } else {
        constexpr float kRounder = 0x1.8p23F;  // adding it leaves the integer in the low bits
        y = less_or_second(greater_or_second(y, low), high) + kRounder;
        store_bytes(result + at, low_bytes(bits<Words>(y)), count(v));
      }
    }
  }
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
  if (output.result_type == kInt32) return finish<kVectors, kInt32, kNone>;
  return output.result_type == kFloat32 ? finish_with<kVectors, kFloat32>(output.residual_type)
                                        : finish_with<kVectors, kUint8>(output.residual_type);
}

/// The sums of kRows rows, in registers. Each step also fetches a line from `ahead` on.
template <int kRows, int kVectors>
[[gnu::noinline]] void multiply_tile(const PanelProduct& product, int64_t row, const int8_t* ahead,
                                     Words* result) {
  Words sums[kRows * kVectors];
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
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) result[i] = sums[i];
}

template <int kVectors>
void multiply_panel(const PanelProduct& product, const Output& output) {
  // The sums fill 24 of AVX-512's 32 registers, and 12 of the others' 16.
  constexpr int kMostRows = kVectors == kPanelVectors ? 6 : 8;
  const Finish write = finish_for<kVectors>(output);
  const int64_t tile_bytes = product.run_count * product.steps_per_run * kCacheLine;
  Words sums[kMostRows * kVectors];
  int64_t row = 0;
  int64_t fetched = 0;
  const auto take = [&]<int kRows>() {
    const int8_t* ahead = fetched < product.ahead_bytes ? product.ahead + fetched : product.panel;
    multiply_tile<kRows, kVectors>(product, row, ahead, sums);
    write(sums, row, kRows, output);
    row += kRows;
    fetched += tile_bytes;
  };
  // A last tile of one or two rows would wait for its own sums.
  const auto is_better_split = [&] {
    return kMostRows == 6 && (output.rows - row) % 6 != 0 && output.rows - row <= 8;
  };
  while (output.rows - row >= kMostRows && !is_better_split())
    take.template operator()<kMostRows>();
  while (output.rows - row >= 4) take.template operator()<4>();
  if (output.rows - row == 3) take.template operator()<3>();
  if (output.rows - row == 2) take.template operator()<2>();
  if (output.rows - row == 1) take.template operator()<1>();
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
  const uint16_t* weights = in.weights + 2 * channel;
  const uint8_t* const* pixels = in.pixels;
  for (int64_t line = 0; line < in.lines; ++line, pixels += in.span) {
#pragma GCC unroll 3
    for (int64_t tap = 0; tap < width; ++tap, weights += 2 * in.channels) {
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

// NOLINTEND(modernize-avoid-c-arrays)

inline constexpr Routines kRoutines{kLanes, kPanelVectors, kStepDepth, multiply<>, depthwise};

}  // namespace
}  // namespace mxrt::cpu::int8

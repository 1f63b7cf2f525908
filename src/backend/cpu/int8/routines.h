#pragma once

// The inner loops of the 8-bit kernels. They are compiled once for each instruction set, in files
// that share no inline function with the rest of the library. So this is plain data.

#include <cstdint>

namespace mxrt::cpu::int8 {

inline constexpr int kGeluTermCount = 7;

enum class Element : uint8_t { kNone, kUint8, kInt8, kInt32, kFloat32 };

/// Some rows and columns of the result: clamp(sums * scale + bias + residual * residual_scale).
/// Each pointer is at the first of them. An int32 result is the sums themselves.
struct Output {
  void* result;
  const void* residual;
  const float* scale;
  const float* bias;
  int64_t rows, columns;
  /// Between rows, in elements.
  int64_t stride;
  float residual_scale, low, high;
  Element result_type, residual_type;
  /// With these, there is a GELU and a factor before the clamp. See ir/integers.h.
  const float* gelu_terms;
  float gelu_reach, gelu_factor;
};

/// Windows of an image times a panel of weights. A step takes four bytes of each window.
struct PanelProduct {
  const uint8_t* image;
  /// Where each row's window starts.
  const int64_t* windows;
  /// A window is some runs of equal length, which start this far into it.
  const int64_t* runs;
  int64_t run_count, steps_per_run;
  /// An int32 to start each column's sum from. Then for each step, each column's weights.
  const int8_t* panel;
  /// What is needed next, to be fetched meanwhile.
  const int8_t* ahead;
  int64_t ahead_bytes;
};

/// Neighbouring pixels of a depthwise convolution.
struct DepthwisePixels {
  static constexpr int kCount = 8;

  /// For each line of the window, the `span` pixels that they see.
  const uint8_t* const* pixels;
  int64_t lines, span;
  int64_t width, stride, dilation;
  /// For each tap and channel, its weight as an int16, and a zero.
  const int8_t* weights;
  int64_t channels;
  bool is_signed;
};

/// A whole line of a 3x3 depthwise convolution, from uint8 to bytes with no residual.
struct DepthwiseLine {
  const uint8_t *above, *middle, *below;
  int64_t width, channels, stride, padding;
  /// For each column of the window and each channel, its three weights and a zero.
  const int8_t* weights;
};

struct Routines {
  /// The int32 in a vector, and the most vectors across a panel.
  int lanes, panel_vectors;
  /// The elements in a step. Four are uint8, for VNNI. Two are int16, whose products cannot
  /// saturate as pairs of 8-bit ones do.
  int step_depth;
  void (*multiply)(const PanelProduct& product, const Output& output);
  /// For all channels, of which there must be at least `lanes`.
  void (*depthwise)(const DepthwisePixels& pixels, const Output& output);
  /// May be null.
  void (*depthwise_line)(const DepthwiseLine& line, const Output& output);
};

extern const Routines kPortable, kAvx2, kAvxVnni, kAvx512, kAvx512Vnni;

}  // namespace mxrt::cpu::int8

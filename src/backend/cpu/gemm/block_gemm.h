#pragma once

// The pieces of a float32 product whose right-hand matrix is packed into panels.

#include "backend/cpu/gemm/panel.h"

namespace mxrt::cpu {

/// The columns in a panel, on this processor.
int64_t panel_width();

/// A right-hand matrix, as it lies before packing.
struct Unpacked {
  struct Axis {
    int64_t size;
    int64_t stride;
    /// The axis may be two merged, of which the outer has `taps` elements and the stride 1.
    int64_t taps = 1;

    int64_t offset(int64_t i) const {
      return taps == 1 ? i * stride : i % (size / taps) * stride + i / (size / taps);
    }
  };

  int64_t panels() const { return ceil_div(columns.size, panel_width()); }
  int64_t panel_size() const { return rows.size * panel_width(); }
  int64_t packed_size() const { return panels() * panel_size(); }
  /// Fills the last panel up with zeros.
  void pack(const float* from, float* to) const;

  Axis rows, columns;
};

/// Some rows times part of one panel. The pointers are to its first row and column.
struct Block {
  static constexpr int64_t kMostRows = 144;

  Strided left{};
  int64_t rows = 0, depth = 0, width = 0;
  const float* panel = nullptr;
  /// One to fetch meanwhile, if it would otherwise come from main memory.
  const float* next_panel = nullptr;
  const float* bias = nullptr;
  /// It has the result's stride, and may be the result.
  const float* addend = nullptr;
  PostOps activation{};
  float* result = nullptr;
  int64_t stride = 0;
};

void multiply(const Block& block);

}  // namespace mxrt::cpu

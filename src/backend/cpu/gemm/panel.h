#pragma once

// The inner loop of our own float32 products: a few rows times a panel of columns, in registers.

#include <array>

#include "backend/cpu/isa.h"
#include "backend/post_ops.h"

namespace mxrt::cpu {

/// A matrix with any strides.
struct Strided {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

template <int kLaneCount>
struct Panel {
  static constexpr int kLanes = kLaneCount;
  using Vector = typename VectorOf<float, kLanes>::Type;
  /// A panel is a matrix of this many columns, row-major.
  static constexpr int64_t kWidth = int64_t{2} * kLanes;
  /// The totals fill 12 of AVX2's 16 registers, and 24 of AVX-512's 32.
  static constexpr int kRows = kLanes == 16 ? 12 : 6;

  static Vector& at(float* address) { return *reinterpret_cast<Vector*>(address); }
  static const Vector& at(const float* address) {
    return *reinterpret_cast<const Vector*>(address);
  }

  /// NaN passes.
  static void activate(Vector& x, const PostOps& post_ops) {
    if (!post_ops.relu) return;
    x = x <= 0 ? 0 : x;
    if (post_ops.ceiling > 0) x = x > post_ops.ceiling ? post_ops.ceiling : x;
  }

  /// Calls finish(first row, sums, their count) for each few rows of a times the panel. There are
  /// kVectors for each row. With one, only the panel's left half is used.
  template <int kVectors, int kMost = (kVectors == 2 ? kRows : 8), class Finish>
  static void multiply_rows(Strided a, int64_t rows, int64_t depth, const float* panel,
                            const Finish& finish, int64_t row = 0) {
    constexpr int kFewer = kMost > 8 ? 8 : kMost > 4 ? 4 : kMost / 2;
    // Two even parts keep the multipliers busier than a whole one and a scrap.
    for (; row + kMost <= rows && (kMost <= 4 || kMost == 8 || rows - row != int64_t{2} * kFewer);
         row += kMost) {
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
      alignas(sizeof(Vector)) Vector sums[kVectors * kMost] = {};
      const float* column = a.data + row * a.row_stride;
#pragma GCC unroll 2
      for (int64_t k = 0; k < depth; ++k, column += a.column_stride) {
        const Vector left = at(panel + k * kWidth);
        const Vector right = at(panel + k * kWidth + kLanes);
#pragma GCC unroll 12
        for (int i = 0; i < kMost; ++i) {
          sums[kVectors * i] += column[i * a.row_stride] * left;
          if constexpr (kVectors == 2) sums[2 * i + 1] += column[i * a.row_stride] * right;
        }
      }
      finish(row, &sums[0], std::integral_constant<int, kVectors * kMost>());
    }
    if constexpr (kMost > 1) {
      if (row < rows) multiply_rows<kVectors, kFewer>(a, rows, depth, panel, finish, row);
    }
  }

  /// Calls store(row, column, vector) for each part of a times the panel.
  template <class Store>
  static void multiply(Strided a, int64_t rows, int64_t depth, const float* panel,
                       const Store& store) {
    multiply_rows<2>(a, rows, depth, panel, [&](int64_t row, const Vector* sums, auto count) {
      constexpr int kCount = decltype(count)::value;
#pragma GCC unroll 24
      for (int i = 0; i < kCount; ++i) store(row + i / 2, i % 2 * kLanes, sums[i]);
    });
  }
};

}  // namespace mxrt::cpu

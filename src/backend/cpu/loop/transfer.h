#pragma once

#include <array>

#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/loop/tile.h"

namespace mxrt::cpu {

/// to[i * to_stride + j] = from[j * from_stride + i] for i and j below 8.
inline void transpose_block(float* to, int64_t to_stride, const float* from, int64_t from_stride) {
  using Row = VectorOf<float, 8>::Type;
  const auto row = [&](int64_t i) -> const Row& {
    return *reinterpret_cast<const Row*>(from + i * from_stride);
  };
  // NOLINTBEGIN(modernize-avoid-c-arrays): a template argument would lose the vector's attributes
  Row pairs[8];
  Row quads[8];
  // NOLINTEND(modernize-avoid-c-arrays)
  for (int i = 0; i < 8; i += 2) {
    pairs[i] = __builtin_shufflevector(row(i), row(i + 1), 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[i + 1] = __builtin_shufflevector(row(i), row(i + 1), 2, 10, 3, 11, 6, 14, 7, 15);
  }
  for (int i = 0; i < 8; i += 2) {
    const int source = i / 4 * 4 + i / 2 % 2;
    quads[i] = __builtin_shufflevector(pairs[source], pairs[source + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    quads[i + 1] =
        __builtin_shufflevector(pairs[source], pairs[source + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
  for (int i = 0; i < 4; ++i) {
    *reinterpret_cast<Row*>(to + i * to_stride) =
        __builtin_shufflevector(quads[i], quads[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    *reinterpret_cast<Row*>(to + (i + 4) * to_stride) =
        __builtin_shufflevector(quads[i], quads[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

template <class From, class To>
void transfer_rows(To* to, TileStrides to_strides, const From* from, TileStrides from_strides,
                   TileShape shape) {
  for (int64_t row = 0; row < shape.rows; ++row, to += to_strides.row, from += from_strides.row) {
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not look inside a simd loop
    if (to_strides.column == 1 && from_strides.column == 1) {
#pragma omp simd
      for (int64_t i = 0; i < shape.columns; ++i) to[i] = convert<To>(from[i]);
    } else if (to_strides.column == 1 && from_strides.column == 0) {
      const To element = convert<To>(*from);
      for (int64_t i = 0; i < shape.columns; ++i) to[i] = element;
    } else if (to_strides.column == 1 && from_strides.column == -1 && std::is_same_v<To, From>) {
#pragma omp simd
      for (int64_t i = 0; i < shape.columns; ++i) to[i] = convert<To>(from[-i]);
    } else {
      for (int64_t i = 0; i < shape.columns; ++i)
        to[i * to_strides.column] = convert<To>(from[i * from_strides.column]);
    }
  }
}

/// A TileTransfer that converts each element.
template <class From, class To>
void transfer(void* target, TileStrides to_strides, const void* source, TileStrides from_strides,
              TileShape shape) {
  auto* to = static_cast<To*>(target);
  const auto* from = static_cast<const From*>(source);
  const auto turn = [&] {
    std::swap(to_strides.row, to_strides.column);
    std::swap(from_strides.row, from_strides.column);
    std::swap(shape.rows, shape.columns);
  };
  if (to_strides.row == 1 && to_strides.column != 1) turn();  // write along the unbroken axis
  if (std::is_same_v<To, From> && shape.rows == 3 && to_strides.column == 1 &&
      from_strides.column == 3 && from_strides.row == 1) {
#pragma omp simd
    for (int64_t i = 0; i < shape.columns; ++i) {  // an image's pixels become planes
      to[i] = convert<To>(from[3 * i]);
      to[i + to_strides.row] = convert<To>(from[3 * i + 1]);
      to[i + 2 * to_strides.row] = convert<To>(from[3 * i + 2]);
    }
    return;
  }
  if (std::is_same_v<To, From> && shape.columns == 3 && to_strides.column == 1 &&
      to_strides.row == 3 && from_strides.row == 1) {
#pragma omp simd
    for (int64_t i = 0; i < shape.rows; ++i) {  // an image's planes become pixels
      to[3 * i] = convert<To>(from[i]);
      to[3 * i + 1] = convert<To>(from[i + from_strides.column]);
      to[3 * i + 2] = convert<To>(from[i + 2 * from_strides.column]);
    }
    return;
  }
  // Any other axis as short as an image's colours would cost a loop for each pixel.
  if (shape.columns <= 4 && shape.rows > 4) {
    const bool is_one_run = to_strides.column == 1 && from_strides.column == 1 &&
                            to_strides.row == shape.columns && from_strides.row == shape.columns;
    is_one_run ? static_cast<void>(shape = {1, shape.size()}) : turn();
  }
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, float>) {
    if (to_strides.column == 1 && from_strides.row == 1 && from_strides.column > 1 &&
        shape.rows >= 8 && shape.columns >= 8) {
      // The last block of each axis overlaps the one before it.
      for (int64_t row = 0; row < shape.rows; row += 8) {
        const int64_t i = std::min(row, shape.rows - 8);
        for (int64_t column = 0; column < shape.columns; column += 8) {
          const int64_t j = std::min(column, shape.columns - 8);
          transpose_block(to + i * to_strides.row + j, to_strides.row,
                          from + j * from_strides.column + i, from_strides.column);
        }
      }
      return;
    }
  }
  transfer_rows(to, to_strides, from, from_strides, shape);
}

}  // namespace mxrt::cpu

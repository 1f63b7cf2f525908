#pragma once

// Winograd's F(4x4, 3x3): a tile of 4x4 outputs takes 36 products for each channel, and not 144.
// See Lavin and Gray, "Fast algorithms for convolutional neural networks" (2016).
//
// The method also multiplies pairs that belong to no window, and relies on them to cancel. They do
// not if one is NaN, infinite or far larger than the true terms. The kernels look out for that, and
// compute those parts directly.

#include <algorithm>

#include "backend/cpu/conv/peak.h"
#include "backend/cpu/gemm/panel.h"
#include "backend/cpu/kernels.h"
#include "base/shape.h"

namespace mxrt::cpu::winograd {

constexpr int64_t kSide = 4;
constexpr int64_t kPoints = 36;
constexpr int64_t kFloat = sizeof(float);
/// Keeps the points of a panel out of each other's cache sets.
constexpr int64_t kGap = 16;
/// With inputs and weights below this, neither a transform nor a sum of products overflows.
constexpr float kHuge = 0x1p48F;

template <size_t kRows, size_t kColumns>
using Matrix = std::array<std::array<float, kColumns>, kRows>;

// The polynomials are evaluated at 0, ±a, ±b and infinity. These round less than the usual 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;
constexpr float kByA = 1 / (2 * kAA * (kAA - kBB));
constexpr float kByB = 1 / (2 * kBB * (kBB - kAA));

// clang-format off
constexpr Matrix<6, 6> kInput{{{kAA * kBB, 0, -kAA - kBB, 0, 1, 0},
                               {0, -kA * kBB, -kBB, kA, 1, 0},
                               {0, kA * kBB, -kBB, -kA, 1, 0},
                               {0, -kB * kAA, -kAA, kB, 1, 0},
                               {0, kB * kAA, -kAA, -kB, 1, 0},
                               {0, kAA * kBB, 0, -kAA - kBB, 0, 1}}};
constexpr Matrix<6, 3> kWeight{{{1 / (kAA * kBB), 0, 0},
                                {kByA, kByA * kA, kByA * kAA},
                                {kByA, -kByA * kA, kByA * kAA},
                                {kByB, kByB * kB, kByB * kBB},
                                {kByB, -kByB * kB, kByB * kBB},
                                {0, 0, 1}}};
constexpr Matrix<4, 6> kOutput{{{1, 1, 1, 1, 1, 0},
                                {0, kA, -kA, kB, -kB, 0},
                                {0, kAA, kAA, kBB, kBB, 0},
                                {0, kA * kAA, -kA * kAA, kB * kBB, -kB * kBB, 1}}};
// clang-format on

template <size_t kRows, size_t kColumns>
constexpr Matrix<kColumns, kRows> transposed(const Matrix<kRows, kColumns>& matrix) {
  Matrix<kColumns, kRows> result{};
  for (size_t i = 0; i < kRows * kColumns; ++i)
    result[i % kColumns][i / kColumns] = matrix[i / kColumns][i % kColumns];
  return result;
}

/// m x m' for a square x of vectors, which load(i, j) gives. It calls store(i, j, vector).
template <class P, auto kMatrix, class Load, class Store>
void transform(const Load& load, const Store& store) {
  constexpr int kOut = kMatrix.size();
  constexpr int kIn = kMatrix[0].size();
  using Vector = typename P::Vector;
  const auto combine = [](int row, const Vector* terms, Vector& total) {
    bool started = false;
#pragma GCC unroll 6
    for (int k = 0; k < kIn; ++k) {
      if (kMatrix[row][k] == 0) continue;
      total = started ? total + terms[k] * kMatrix[row][k] : terms[k] * kMatrix[row][k];
      started = true;
    }
  };
  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector's attributes
  Vector half[kOut][kIn];
  Vector column[kIn];
  // NOLINTEND(modernize-avoid-c-arrays)
  for (int j = 0; j < kIn; ++j) {
#pragma GCC unroll 6
    for (int i = 0; i < kIn; ++i) column[i] = P::at(load(i, j));
#pragma GCC unroll 6
    for (int i = 0; i < kOut; ++i) combine(i, column, half[i][j]);
  }
  for (int i = 0; i < kOut; ++i) {
#pragma GCC unroll 6
    for (int j = 0; j < kOut; ++j) {
      Vector result{};
      combine(j, half[i], result);
      store(i, j, result);
    }
  }
}

/// The channels of each pixel that a tile reads.
using Pixels = std::array<const float*, kPoints>;

/// Which pixels of two channels-last images belong to each tile of the second.
struct Tiling {
  Tiling(const Shape& input, const Shape& output, Ints padding)
      : input(input),
        output(output),
        padding(std::move(padding)),
        across(ceil_div(output[3], kSide)),
        down(ceil_div(output[2], kSide)),
        count(output[0] * across * down),
        zeros(std::max(input[1], output[1])) {}

  /// The offsets of a square of pixels, with -1 for those outside the image.
  template <int kCount>
  std::array<int64_t, size_t{kCount} * kCount> offsets(int64_t tile) const {
    const bool of_input = kCount > kSide;
    const Shape& shape = of_input ? input : output;
    const int64_t top = tile / across % down * kSide - (of_input ? padding[0] : 0);
    const int64_t left = tile % across * kSide - (of_input ? padding[1] : 0);
    std::array<int64_t, size_t{kCount} * kCount> all{};
    auto next = all.begin();
    for (int64_t h = top; h < top + kCount; ++h) {
      for (int64_t w = left; w < left + kCount; ++w) {
        const bool inside = h >= 0 && h < shape[2] && w >= 0 && w < shape[3];
        *next++ = inside ? ((tile / (across * down) * shape[2] + h) * shape[3] + w) * shape[1] : -1;
      }
    }
    return all;
  }
  template <int kCount>
  auto pixels(const float* image, int64_t tile) const {
    std::array<const float*, size_t{kCount} * kCount> all{};
    std::ranges::transform(offsets<kCount>(tile), all.begin(),
                           [&](int64_t at) { return at < 0 ? zeros.data() : image + at; });
    return all;
  }

  /// How many of a tile's rows and columns lie inside the output.
  std::pair<int64_t, int64_t> extent(int64_t tile) const {
    return {std::min(kSide, output[2] - tile / across % down * kSide),
            std::min(kSide, output[3] - tile % across * kSide)};
  }

  /// Of a tile's channels at one point. It is an odd number of cache lines, so that rows do not
  /// compete for one set of the cache.
  int64_t row_stride() const { return (ceil_div(input[1], 16) | 1) * 16; }
  int64_t point_stride(int64_t tiles) const { return (tiles | 1) * row_stride(); }

  /// Writes the channels of each point, `stride` apart. Shows `look` every vector that it reads.
  template <class P, class Look>
  void transform_input(const Pixels& from, float* to, int64_t stride, const Look& look) const {
    for (int64_t c = 0; c < input[1]; c += P::kLanes) {
      transform<P, kInput>(
          [&](int i, int j) {
            look(from[i * 6 + j] + c);
            return from[i * 6 + j] + c;
          },
          [&](int i, int j, const auto& v) { P::at(to + (i * 6 + j) * stride + c) = v; });
    }
  }

  Shape input, output;
  Ints padding;
  int64_t across, down, count;
  std::vector<float> zeros;
};

/// For AVX2 or AVX-512.
std::unique_ptr<Kernel> make_weight_gradient(Tiling tiling);

}  // namespace mxrt::cpu::winograd

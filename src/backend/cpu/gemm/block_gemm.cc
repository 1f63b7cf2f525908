#include "backend/cpu/gemm/block_gemm.h"

#include "backend/cpu/loop/transfer.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

constexpr int64_t kWidest = Panel<16>::kWidth;
constexpr int64_t kSquare = 8;
using Row = Panel<kSquare>;

template <class P, int kVectors>
void multiply_vectors(const Block* block) {
  using Vector = typename P::Vector;
  const Block& b = *block;
  constexpr int64_t kLine = 16;
  const int64_t lines =
      b.next_panel == nullptr ? 0 : ceil_div(b.depth * P::kWidth * P::kRows, kLine * b.rows);
  const float* ahead = b.next_panel;
  const auto finish = [&](int64_t row, Vector* sums, auto count) {
    constexpr int kCount = decltype(count)::value;
    const int64_t stride = b.stride;
    const auto each = [&](const auto& body) {
#pragma GCC unroll 24
      for (int i = 0; i < kCount; ++i)
        body(sums[i], (row + i / kVectors) * stride, i % kVectors * P::kLanes);
    };
    if (const float* bias = b.bias)
      each([&](Vector& sum, int64_t /*at*/, int column) { sum += P::at(bias + column); });
    if (const float* addend = b.addend)
      each([&](Vector& sum, int64_t at, int column) { sum += P::at(addend + at + column); });
    // NaN passes both limits.
    if (b.activation.relu) each([](Vector& sum, int64_t, int) { sum = sum <= 0 ? 0 : sum; });
    if (const float ceiling = b.activation.ceiling; ceiling > 0)
      each([&](Vector& sum, int64_t, int) { sum = sum > ceiling ? ceiling : sum; });
    float* result = b.result;
    each([&](Vector& sum, int64_t at, int column) { P::at(result + at + column) = sum; });
    for (int64_t i = std::min<int64_t>(lines, int64_t{4} * kCount); i > 0; --i, ahead += kLine)
      __builtin_prefetch(ahead, 0, 2);
  };
  P::template multiply_rows<kVectors>(b.left, b.rows, b.depth, b.panel, finish);
}

struct Routines {
  int64_t lanes;
  void (*half)(const Block*);
  void (*whole)(const Block*);
};

template <class P>
Routines routines_of() {
  return {P::kLanes, vectorized<multiply_vectors<P, 1>>(), vectorized<multiply_vectors<P, 2>>()};
}

const Routines& routines() {
  static const Routines kChosen = current_isa() == Isa::kAvx512 ? routines_of<Panel<16>>()
                                  : current_isa() == Isa::kAvx2 ? routines_of<Panel<8>>()
                                                                : routines_of<Panel<4>>();
  return kChosen;
}

/// A block that does not end with a vector works on padded copies.
void multiply_ragged(const Block& block) {
  const int64_t width = round_up(block.width, routines().lanes);
  std::array<float, Block::kMostRows * kWidest> totals;  // NOLINT(*-member-init)
  std::array<float, kWidest> bias{};
  std::fill_n(totals.data(), block.rows * width, 0.0F);
  if (block.bias != nullptr) std::copy_n(block.bias, block.width, bias.data());
  for (int64_t row = 0; block.addend != nullptr && row < block.rows; ++row)
    std::copy_n(block.addend + row * block.stride, block.width, &totals[row * width]);
  Block padded = block;
  padded.bias = bias.data();
  padded.addend = padded.result = totals.data();
  padded.stride = padded.width = width;
  multiply(padded);
  for (int64_t row = 0; row < block.rows; ++row)
    std::copy_n(&totals[row * width], block.width, block.result + row * block.stride);
}

/// Some rows of all panels.
void pack_rows(const Unpacked* matrix, const float* from, float* to, int64_t begin, int64_t end) {
  const int64_t width = panel_width();
  const bool unbroken = matrix->columns.stride == 1 && matrix->columns.taps == 1;
  for (int64_t first = begin; first < end; first += kSquare) {
    std::array<const float*, kSquare> rows{};
    const int64_t count = std::min(kSquare, end - first);
    for (int64_t i = 0; i < count; ++i) rows[i] = from + matrix->rows.offset(first + i);
    for (int64_t column = 0; column < matrix->columns.size; column += width) {
      float* corner = to + column * matrix->rows.size + first * width;
      const int64_t filled = std::min(width, matrix->columns.size - column);
      if (unbroken && filled == width) {
        for (int64_t c = 0; c < width; c += kSquare) {
          for (int64_t i = 0; i < count; ++i)
            Row::at(corner + i * width + c) = Row::at(rows[i] + column + c);
        }
        continue;
      }
      for (int64_t c = 0; c < width; ++c) {
        const int64_t offset = matrix->columns.offset(column + c);
        for (int64_t i = 0; i < count; ++i)
          corner[i * width + c] = c < filled ? rows[i][offset] : 0;
      }
    }
  }
}

/// Some panels of a matrix whose columns are unbroken in memory, though perhaps in another order.
void pack_columns(const Unpacked* matrix, const float* from, float* to, int64_t begin,
                  int64_t end) {
  const int64_t width = panel_width();
  const auto [depth, stride, taps] = matrix->rows;
  const int64_t channels = depth / taps;
  std::array<float, kSquare * kSquare> square{};
  for (int64_t column = begin * width; column < end * width; column += kSquare) {
    float* part = to + column / width * matrix->panel_size() + column % width;
    const float* source = from + column * matrix->columns.stride;
    const int64_t filled = matrix->columns.size - column;
    for (int64_t at = 0, channel = 0, tap = 0; at < depth; at += kSquare) {
      const int64_t count = std::min(kSquare, depth - at);
      if (std::min(filled, count) == kSquare) {
        transpose_block(square.data(), kSquare, source + at, matrix->columns.stride);
      } else {
        for (int64_t i = 0; i < count * kSquare; ++i) {
          const int64_t c = i % kSquare;
          square[i] = c < filled ? source[c * matrix->columns.stride + at + i / kSquare] : 0;
        }
      }
      for (int64_t i = 0; i < count; ++i) {
        Row::at(part + (tap * channels + channel) * width) = Row::at(&square[i * kSquare]);
        if (++tap == taps) tap = 0, ++channel;
      }
    }
  }
}

}  // namespace

int64_t panel_width() { return 2 * routines().lanes; }

void Unpacked::pack(const float* from, float* to) const {
  const bool by_column = rows.stride == rows.taps && rows.size >= kSquare;
  const auto routine = by_column ? vectorized<pack_columns>() : vectorized<pack_rows>();
  parallel_ranges(
      by_column ? panels() : rows.size, threads_for(packed_size()),
      [&](int64_t begin, int64_t end, int /*part*/) { routine(this, from, to, begin, end); });
}

void multiply(const Block& block) {
  const Routines& chosen = routines();
  if (block.width == 2 * chosen.lanes) return chosen.whole(&block);
  if (block.width == chosen.lanes) return chosen.half(&block);
  multiply_ragged(block);
}

}  // namespace mxrt::cpu

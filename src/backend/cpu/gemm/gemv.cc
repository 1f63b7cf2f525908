// A float32 matrix times a vector, which waits for memory. A core reads several streams that lie
// far apart about a quarter faster than one, so the lines of the matrix are taken in that way.

#include <array>

#include "backend/cpu/gemm/panel.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "compiler/schedule/matrices.h"

namespace mxrt::cpu {
namespace {

constexpr int kStreams = 8;
using P = Panel<8>;

/// The matrix, as lines that are unbroken in memory.
struct Lines {
  const float* data;
  int64_t stride, length;
  const float* vector;
  int64_t vector_stride;
  float* result;
};

/// Each line gives one element of the result. The vector is unbroken.
struct Dots {
  template <int kCount>
  static void take(const Lines& m, int64_t first, int64_t gap) {
    P::Vector sums[kCount] = {};  // NOLINT(modernize-avoid-c-arrays): to keep the attributes
    const float* line = m.data + first * m.stride;
    const int64_t whole = m.length / P::kLanes * P::kLanes;
    for (int64_t k = 0; k < whole; k += P::kLanes) {
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i)
        sums[i] += P::at(line + i * gap * m.stride + k) * P::at(m.vector + k);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      const P::Vector s = sums[i];
      float total = ((s[0] + s[4]) + (s[1] + s[5])) + ((s[2] + s[6]) + (s[3] + s[7]));
      for (int64_t k = whole; k < m.length; ++k)
        total += line[i * gap * m.stride + k] * m.vector[k];
      m.result[first + i * gap] = total;
    }
  }
};

/// Each line is added to the result, weighted by one element of the vector.
struct Sums {
  template <int kCount>
  static void take(const Lines& m, int64_t first, int64_t gap) {
    std::array<float, kCount> weights{};
    for (int i = 0; i < kCount; ++i) weights[i] = m.vector[(first + i * gap) * m.vector_stride];
    const float* line = m.data + first * m.stride;
    const int64_t step = gap * m.stride;
    float* result = m.result;
#pragma omp simd
    for (int64_t k = 0; k < m.length; ++k) {
      float total = 0;
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) total += weights[i] * line[i * step + k];
      result[k] += total;
    }
  }
};

template <class Way>
void take_lines(const Lines* lines, int64_t begin, int64_t end) {
  const int64_t gap = (end - begin) / kStreams;
  for (int64_t i = begin; i < begin + gap; ++i) Way::template take<kStreams>(*lines, i, gap);
  for (int64_t i = begin + gap * kStreams; i < end; ++i) Way::template take<1>(*lines, i, 0);
}

struct Product {
  explicit Product(const Step& step)
      : matrix(step.outputs[0].shape[0] == 1 ? 1 : 0),
        outputs(step.outputs[0].size()),
        depth(step.inputs[0].shape[1]),
        stride(compiler::Matrices(step.inputs[matrix]).leading),
        vector_stride(step.inputs[1 - matrix].strides[matrix]),
        by_dots(compiler::Matrices(step.inputs[matrix]).transposed == (matrix == 1)) {}

  /// Which input it is.
  int matrix;
  int64_t outputs, depth, stride, vector_stride;
  bool by_dots;
};

}  // namespace

bool suits_gemv(const Step& step) {
  const View& result = step.outputs[0];
  if (result.dtype != DType::kFloat32 || result.rank() != 2 || std::ranges::min(result.shape) != 1)
    return false;
  const Product p(step);
  return std::min(p.outputs, p.depth) >= 128 && (!p.by_dots || p.vector_stride == 1);
}

std::unique_ptr<Kernel> make_gemv(const Step& step) {
  const Product p(step);
  const auto threads =
      static_cast<int>(std::min<int64_t>(threads_for(p.outputs * p.depth / 8), p.depth / kStreams));
  const auto routine = p.by_dots ? vectorized<take_lines<Dots>>() : vectorized<take_lines<Sums>>();
  const auto body = [=](const Launch& launch) {
    auto* result = launch.operand<float>(2);
    // Where lines are summed, each thread but the first has a result of its own.
    const auto result_of = [&](int64_t part) {
      return part == 0 || p.by_dots
                 ? result
                 : reinterpret_cast<float*>(launch.scratch) + (part - 1) * p.outputs;
    };
    parallel_ranges(
        p.by_dots ? p.outputs : p.depth, threads, [&](int64_t begin, int64_t end, int part) {
          const Lines lines{
              launch.operand<float>(p.matrix),     p.stride,        p.by_dots ? p.depth : p.outputs,
              launch.operand<float>(1 - p.matrix), p.vector_stride, result_of(part)};
          if (!p.by_dots) std::fill_n(lines.result, p.outputs, 0.F);
          routine(&lines, begin, end);
        });
    for (int64_t part = 1; !p.by_dots && part < threads; ++part)
      std::transform(result, result + p.outputs, result_of(part), result, std::plus());
  };
  return kernel_from(body, p.by_dots ? 0 : (threads - 1) * p.outputs * int64_t{sizeof(float)});
}

}  // namespace mxrt::cpu

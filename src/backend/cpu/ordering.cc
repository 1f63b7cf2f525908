// Kernels that walk along the middle axis of an array of rank 3, in order. Lines that lie side by
// side in memory are walked together.

#include <array>

#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

constexpr int64_t kMostLines = 512;

/// `count` neighbouring lines. The index of the first is counted over the other two axes.
struct Lines {
  int64_t index, count, length, stride;

  int64_t start() const { return index / stride * length * stride + index % stride; }
};

using Walk = void (*)(const Launch*, Lines);

std::unique_ptr<Kernel> walking(const Step& step, Walk walk) {
  const View& input = step.inputs[0];
  return kernel_from([walk, shape = input.shape,
                      threads = threads_for(input.size())](const Launch& launch) {
    parallel_ranges(shape[0] * shape[2], threads, [&](int64_t begin, int64_t end, int /*part*/) {
      while (begin < end) {
        const int64_t count = std::min({kMostLines, end - begin, shape[2] - begin % shape[2]});
        walk(&launch, {begin, count, shape[1], shape[2]});
        begin += count;
      }
    });
  });
}

/// The first NaN beats all.
template <bool kMax, class T>
bool beats(T next, T best) {
  return !(kMax ? next <= best : next >= best) & (best == best);
}

template <bool kMax, class T>
int64_t find_best(const T* line, int64_t length) {
  constexpr int64_t kBlock = 64;
  int64_t position = 0;
  T best = line[0];
  for (int64_t first = 0; first < length; first += kBlock) {
    int any = first + kBlock > length ? 1 : 0;
    if (any == 0) {
#pragma omp simd reduction(| : any)
      for (int64_t i = first; i < first + kBlock; ++i) any |= beats<kMax>(line[i], best);
    }
    for (int64_t i = first; any != 0 && i < std::min(first + kBlock, length); ++i) {
      const bool wins = beats<kMax>(line[i], best);
      position = wins ? i : position;
      best = wins ? line[i] : best;
    }
  }
  return position;
}

template <bool kMax, class T>
void arg_reduce(const Launch* launch, Lines lines) {
  const T* row = launch->operand<const T>(0) + lines.start();
  int64_t* __restrict positions = launch->operand<int64_t>(1) + lines.index;
  if (lines.stride == 1) {
    *positions = find_best<kMax>(row, lines.length);
    return;
  }
  std::array<T, kMostLines> best;  // NOLINT(*-member-init)
  std::copy_n(row, lines.count, best.begin());
  std::fill_n(positions, lines.count, 0);
  for (int64_t i = 1; i < lines.length; ++i) {
    row += lines.stride;
    for (int64_t k = 0; k < lines.count; ++k) {
      const bool wins = beats<kMax>(row[k], best[k]);
      positions[k] = wins ? i : positions[k];
      best[k] = wins ? row[k] : best[k];
    }
  }
}

template <bool kMax>
Walk arg_reduce_for(DType dtype) {
  if (dtype == DType::kFloat32) return vectorized<arg_reduce<kMax, float>>();
  return with_type(dtype, []<class T>(T /*tag*/) -> Walk {
    if constexpr (std::is_arithmetic_v<T>) return arg_reduce<kMax, T>;
    fail("half types are widened first");
  });
}

template <class T>
void scan(const Launch* launch, Lines lines) {
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
  const T* from = launch->operand<const T>(0) + lines.start();
  T* to = launch->operand<T>(1) + lines.start();
  if (lines.stride == 1) {
    Total total = 0;
    for (int64_t i = 0; i < lines.length; ++i) to[i] = static_cast<T>(total += from[i]);
    return;
  }
  std::array<Total, kMostLines> totals;  // NOLINT(*-member-init)
  std::fill_n(totals.begin(), lines.count, 0);
  for (int64_t i = 0; i < lines.length; ++i, from += lines.stride, to += lines.stride) {
    for (int64_t k = 0; k < lines.count; ++k) to[k] = static_cast<T>(totals[k] += from[k]);
  }
}

}  // namespace

std::unique_ptr<Kernel> make_arg_reduce(const Step& step, ir::Reducer reducer) {
  const DType dtype = step.inputs[0].dtype;
  return walking(step, reducer == ir::Reducer::kMax ? arg_reduce_for<true>(dtype)
                                                    : arg_reduce_for<false>(dtype));
}

std::unique_ptr<Kernel> make_scan(const Step& step) {
  return walking(step, with_working_type(step.inputs[0].dtype,
                                         []<class T>(T /*tag*/) { return vectorized<scan<T>>(); }));
}

}  // namespace mxrt::cpu

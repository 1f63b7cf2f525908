// Kernels that make values from nothing.

#include <array>
#include <numeric>

#include "backend/cpu/draw.h"
#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

void compare_draws(bool* result, compiler::RandomKey key, int64_t begin, int64_t end,
                   float threshold) {
  constexpr int64_t kChunk = 1024;
  std::array<float, kChunk> draws;  // NOLINT(*-member-init)
  for (int64_t first = begin; first < end; first += kChunk) {
    const int64_t count = std::min(kChunk, end - first);
    draw_blocks(draws.data(), key, first / kPerBlock<float>,
                ceil_div(first + count, kPerBlock<float>));
    for (int64_t i = 0; i < count; ++i) result[first + i] = draws[i] >= threshold;
  }
}

std::unique_ptr<Kernel> make_choices(int64_t size, const ir::Random& random) {
  return kernel_from([=, compare = vectorized<compare_draws>(),
                      threads = threads_for(size * 4)](const Launch& launch) {
    compiler::RandomKey key = launch.arguments.random;
    key.offset += random.stream;
    constexpr int64_t kEach = kPerBlock<float>;
    parallel_ranges(ceil_div(size, kEach), threads, [&](int64_t begin, int64_t end, int /*part*/) {
      compare(launch.operand<bool>(0), key, begin * kEach, std::min(end * kEach, size),
              static_cast<float>(random.threshold));
    });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_iota(const Step& step) {
  return kernel_from([size = step.outputs[0].size()](const Launch& launch) {
    std::iota(launch.operand<int64_t>(0), launch.operand<int64_t>(0) + size, int64_t{0});
  });
}

std::unique_ptr<Kernel> make_random(const Step& step, const ir::Random& random) {
  const int64_t size = step.outputs[0].size();
  if (step.outputs[0].dtype == DType::kBool) return make_choices(size, random);
  return with_working_type(step.outputs[0].dtype, [&]<class T>(T /*tag*/) {
    return kernel_from([=, draw = vectorized<draw_blocks<T>>(),
                        threads = threads_for(size * 4)](const Launch& launch) {
      compiler::RandomKey key = launch.arguments.random;
      key.offset += random.stream;
      T* result = launch.operand<T>(0);
      const int64_t blocks = size / kPerBlock<T>;
      parallel_ranges(blocks, threads, [&](int64_t begin, int64_t end, int /*part*/) {
        draw(result + begin * kPerBlock<T>, key, begin, end);
      });
      std::array<T, kPerBlock<T>> rest{};
      draw(rest.data(), key, blocks, blocks + 1);
      std::copy_n(rest.begin(), size % kPerBlock<T>, result + blocks * kPerBlock<T>);
    });
  });
}

}  // namespace mxrt::cpu

// Kernels that make values from nothing.

#include <array>
#include <numeric>

#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "base/philox.h"

namespace mxrt::cpu {
namespace {

template <class T>
constexpr int64_t kPerBlock = 16 / sizeof(T);

template <class T>
void draw_blocks(T* result, compiler::RandomKey key, int64_t begin, int64_t end) {
  for (int64_t block = begin; block < end; ++block, result += kPerBlock<T>) {
    const auto [words] = philox(key.seed, block, key.offset);
    for (int64_t i = 0; i < kPerBlock<T>; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        result[i] = static_cast<float>(static_cast<int32_t>(words[i] >> 8U)) * 0x1p-24F;
      } else {
        const uint64_t bits = words[2 * i] | uint64_t{words[2 * i + 1]} << 32U;
        result[i] = std::is_integral_v<T>
                        ? static_cast<T>(bits)
                        : static_cast<T>(static_cast<double>(bits >> 11U) * 0x1p-53);
      }
    }
  }
}

}  // namespace

std::unique_ptr<Kernel> make_iota(const Step& step) {
  return kernel_from([size = step.outputs[0].size()](const Launch& launch) {
    std::iota(launch.operand<int64_t>(0), launch.operand<int64_t>(0) + size, int64_t{0});
  });
}

std::unique_ptr<Kernel> make_random(const Step& step, int stream) {
  const int64_t size = step.outputs[0].size();
  return with_working_type(step.outputs[0].dtype, [&]<class T>(T /*tag*/) {
    return kernel_from([=, draw = vectorized<draw_blocks<T>>(),
                        threads = threads_for(size * 4)](const Launch& launch) {
      compiler::RandomKey key = launch.arguments.random;
      key.offset += stream;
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

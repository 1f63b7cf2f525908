// Kernels that make values from nothing.

#include <array>
#include <numeric>

#include "backend/cpu/draw.h"
#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {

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

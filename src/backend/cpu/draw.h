#pragma once

// The numbers of a Random node, a block of the generator at a time.

#include "base/philox.h"
#include "compiler/backend.h"

namespace mxrt::cpu {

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

}  // namespace mxrt::cpu

#pragma once

#include <array>
#include <cstdint>

namespace mxrt {

/// Philox4x32-10 (Salmon and others, 2011): 128 random bits for each key and counter.
constexpr std::array<uint32_t, 4> philox(uint64_t key, uint64_t counter_low,
                                         uint64_t counter_high) {
  auto x0 = static_cast<uint32_t>(counter_low);
  auto x1 = static_cast<uint32_t>(counter_low >> 32U);
  auto x2 = static_cast<uint32_t>(counter_high);
  auto x3 = static_cast<uint32_t>(counter_high >> 32U);
  auto key0 = static_cast<uint32_t>(key);
  auto key1 = static_cast<uint32_t>(key >> 32U);
  for (int round = 0; round < 10; ++round) {
    const uint64_t product0 = uint64_t{0xD2511F53} * x0;
    const uint64_t product1 = uint64_t{0xCD9E8D57} * x2;
    x0 = static_cast<uint32_t>(product1 >> 32U) ^ x1 ^ key0;
    x1 = static_cast<uint32_t>(product1);
    x2 = static_cast<uint32_t>(product0 >> 32U) ^ x3 ^ key1;
    x3 = static_cast<uint32_t>(product0);
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return {x0, x1, x2, x3};
}

}  // namespace mxrt

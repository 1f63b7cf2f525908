#pragma once

// GPU kernels are compiled from this text too, so it includes nothing.

namespace mxrt {

struct PhiloxBlock {
  unsigned words[4];  // NOLINT(modernize-avoid-c-arrays)
};

/// Philox4x32-10 (Salmon and others, 2011): 128 random bits for each key and counter.
constexpr PhiloxBlock philox(unsigned long long key, unsigned long long counter_low,
                             unsigned long long counter_high) {
  auto x0 = static_cast<unsigned>(counter_low);
  auto x1 = static_cast<unsigned>(counter_low >> 32U);
  auto x2 = static_cast<unsigned>(counter_high);
  auto x3 = static_cast<unsigned>(counter_high >> 32U);
  auto key0 = static_cast<unsigned>(key);
  auto key1 = static_cast<unsigned>(key >> 32U);
  for (int round = 0; round < 10; ++round) {
    const unsigned long long product0 = 0xD2511F53ULL * x0;
    const unsigned long long product1 = 0xCD9E8D57ULL * x2;
    x0 = static_cast<unsigned>(product1 >> 32U) ^ x1 ^ key0;
    x1 = static_cast<unsigned>(product1);
    x2 = static_cast<unsigned>(product0 >> 32U) ^ x3 ^ key1;
    x3 = static_cast<unsigned>(product0);
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return {{x0, x1, x2, x3}};
}

}  // namespace mxrt

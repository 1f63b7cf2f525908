// Values from nothing.

KERNEL mxrt_iota(T* result, Long count) {
  if (thread_index() < count) result[thread_index()] = thread_index();
}

/// A thread for each Philox block. The numbers are those that the CPU draws.
KERNEL mxrt_random(T* result, Long count, Long seed, Long offset, Long stream, const Long* live) {
  constexpr int kPerBlock = 16 / sizeof(T);
  const Long block = thread_index();
  if (block * kPerBlock >= count) return;
  if (live != nullptr) {
    seed = live[0];
    offset = live[1];
  }
  const PhiloxBlock drawn = philox(seed, block, offset + stream);
#pragma unroll
  for (int i = 0; i < kPerBlock; ++i) {
    T number;
    if constexpr (kSame<T, float>) {
      number = float(drawn.words[i] >> 8) * 0x1p-24f;
    } else {
      const auto bits = drawn.words[2 * i] | (unsigned long long)drawn.words[2 * i + 1] << 32;
      number = kReal<T> ? T(double(bits >> 11) * 0x1p-53) : T(bits);
    }
    if (block * kPerBlock + i < count) result[block * kPerBlock + i] = number;
  }
}

// Values from nothing.

KERNEL mxrt_iota(T* result, Long count) {
  if (thread_index() < count) result[thread_index()] = thread_index();
}

/// A thread for each 16 choices.
KERNEL mxrt_choose(bool* result, Draws draws) {
  const Long first = thread_index() * 16;
  if (first >= draws.count) return;
  const Choices<16> choices = choose<16>(draws, first, float(draws.threshold));
  if (first + 16 <= draws.count && reinterpret_cast<Long>(result) % 16 == 0) {
    reinterpret_cast<Choices<16>*>(result)[thread_index()] = choices;
    return;
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (first + i < draws.count) result[first + i] = choices.lane[i];
  }
}

/// A thread for each Philox block.
KERNEL mxrt_random(T* result, Draws draws) {
  constexpr int kPerBlock = 16 / sizeof(T);
  const Long block = thread_index();
  if (block * kPerBlock >= draws.count) return;
  const PhiloxBlock drawn = draw(draws, block);
#pragma unroll
  for (int i = 0; i < kPerBlock; ++i) {
    T number{};
    if constexpr (kSame<T, float>) {
      number = as_single(drawn.words[i]);
    } else if constexpr (sizeof(T) == 8) {
      const auto bits = drawn.words[2 * i] | (unsigned long long)drawn.words[2 * i + 1] << 32;
      number = kReal<T> ? T(double(bits >> 11) * 0x1p-53) : T(bits);
    }
    if (block * kPerBlock + i < draws.count) result[block * kPerBlock + i] = number;
  }
}

// Follows philox.h.

/// The numbers are those that the CPU draws.
INLINE PhiloxBlock draw(const Draws& draws, Long block) {
  const bool is_live = draws.live != nullptr;
  return philox(is_live ? draws.live[0] : draws.seed, block,
                (is_live ? draws.live[1] : draws.offset) + draws.stream);
}

INLINE float as_single(unsigned bits) { return float(bits >> 8) * 0x1p-24f; }

template <int kCount>
struct alignas(kCount) Choices {
  bool lane[kCount];
};

/// Whether the numbers from `first` on reach the threshold. It is a multiple of 4, as kCount is.
template <int kCount>
INLINE Choices<kCount> choose(const Draws& draws, Long first, float threshold) {
  Choices<kCount> choices;
#pragma unroll
  for (int block = 0; block < kCount / 4; ++block) {
    const PhiloxBlock drawn = draw(draws, (first >> 2) + block);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      choices.lane[4 * block + i] = as_single(drawn.words[i]) >= threshold;
  }
  return choices;
}

/// The same for any positions.
template <int kCount>
INLINE Choices<kCount> choose_apart(const Draws& draws, Long first, Long stride, float threshold) {
  Choices<kCount> choices;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const Long at = first + i * stride;
    const Choices<4> four = choose<4>(draws, at, threshold);
    const bool is_odd = (at & 1) != 0;
    choices.lane[i] = (at & 2) != 0 ? (is_odd ? four.lane[3] : four.lane[2])
                                    : (is_odd ? four.lane[1] : four.lane[0]);
  }
  return choices;
}

// Follows philox.h.

/// The numbers are those that the CPU draws.
INLINE PhiloxBlock draw(const Draws& draws, Long block) {
  const bool is_live = draws.live != nullptr;
  return philox(is_live ? draws.live[0] : draws.seed, block,
                (is_live ? draws.live[1] : draws.offset) + draws.stream);
}

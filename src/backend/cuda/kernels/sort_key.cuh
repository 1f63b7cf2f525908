// Elements as unsigned keys in the same order, so that sorting is ascending and knows nothing of
// NaN. Bits is the unsigned type of an element's size, and Key has at least 32 bits.

constexpr Key kTopBit = Key(1) << (8 * sizeof(T) - 1);
constexpr Key kLastKey = kTopBit | (kTopBit - 1);
/// 0 for an integer.
constexpr Key kInfinityBits = Key(kSame<T, Half>       ? 0x7C00ull
                                  : kSame<T, Bfloat16> ? 0x7F80ull
                                  : kSame<T, float>    ? 0x7F800000ull
                                  : kSame<T, double>   ? 0x7FF0000000000000ull
                                                       : 0);
constexpr bool kUnsignedElement =
    kSame<T, bool> || kSame<T, unsigned char> || kSame<T, unsigned short> || kSame<T, unsigned>;

/// The lines of an array, numbered in row-major order.
struct KeyLine {
  const Bits* first;
  Long stride, outer, inner, inner_size;
  Key flip;

  INLINE KeyLine(const Bits* x, const Lines& lines, Long line, Long descending)
      : stride(lines.stride),
        outer(line),
        inner_size(lines.inner.size),
        flip(descending != 0 ? kLastKey : 0) {
    inner = peel(outer, lines.inner);
    first = x + outer * lines.outer_stride + inner * lines.inner_stride;
  }
  /// The two zeros get one key, and every NaN the largest.
  INLINE Key operator[](Long position) const {
    const Key bits = first[position * stride];
    if constexpr (kInfinityBits == 0) {
      return (kUnsignedElement ? bits : bits ^ kTopBit) ^ flip;
    } else {
      const Key magnitude = bits & (kTopBit - 1);
      const Key key = bits >= kTopBit ? kTopBit - magnitude : kTopBit + magnitude;
      return (magnitude > kInfinityBits ? kLastKey : key) ^ flip;
    }
  }
  /// The offset of this line's element in a row-major array whose lines have that length.
  INLINE Long dense(Long length, Long along) const {
    return (outer * length + along) * inner_size + inner;
  }
};

// One pass of a radix sort, on the byte at `shift`. A block has one of the `tiles` of a line.
// Between passes, keys and positions lie line after line; the first pass has none, and reads x.
// Counts have the axes (line, digit, tile).

constexpr int kDigits = 256;
static_assert(kDigits == kThreads, "a thread has a digit");
constexpr int kSlotsPerThread = kSortTile / kThreads;

struct RadixTile {
  Long line, index, begin, offset;
  int size;

  INLINE RadixTile(const Lines& lines, Divisor tiles) : line(blockIdx.x) {
    index = peel(line, tiles);
    begin = index * kSortTile;
    offset = line * lines.length.size + begin;
    size = int(smaller(kSortTile, lines.length.size - begin));
  }
};

KERNEL mxrt_radix_count(const Bits* x, const Key* keys, Long* counts, Lines lines, Long descending,
                        Divisor tiles, Long shift) {
  __shared__ unsigned histogram[kDigits];
  const RadixTile tile(lines, tiles);
  const KeyLine source(x, lines, tile.line, descending);
  histogram[threadIdx.x] = 0;
  __syncthreads();
  for (int slot = threadIdx.x; slot < tile.size; slot += kThreads) {
    const Key key = keys != nullptr ? keys[tile.offset + slot] : source[tile.begin + slot];
    atomicAdd(&histogram[key >> shift & (kDigits - 1)], 1u);
  }
  __syncthreads();
  counts[(tile.line * kDigits + threadIdx.x) * tiles.size + tile.index] = histogram[threadIdx.x];
}

/// Stably sorts a block's words by their bits 16 and up, two bits at a time.
INLINE void sort_by_digit(unsigned* words) {
  // Four counters of 16 bits, one for each value of the two bits.
  using Counters = unsigned long long;
  __shared__ Counters warp_totals[kThreads / kWarp];
  for (int shift = 16; shift < 24; shift += 2) {
    unsigned mine[kSlotsPerThread];
    Counters total = 0;
#pragma unroll
    for (int i = 0; i < kSlotsPerThread; ++i) {
      mine[i] = words[threadIdx.x * kSlotsPerThread + i];
      total += Counters(1) << 16 * (mine[i] >> shift & 3);
    }
    Counters places = 0;
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const Counters other = SHUFFLE_XOR(total, distance);
      if ((threadIdx.x & distance) != 0) places += other;
      total += other;
    }
    if (threadIdx.x % kWarp == 0) warp_totals[threadIdx.x / kWarp] = total;
    __syncthreads();
    total = 0;
    for (unsigned warp = 0; warp < kThreads / kWarp; ++warp) {
      if (warp == threadIdx.x / kWarp) places += total;
      total += warp_totals[warp];
    }
    places += (total << 16) + (total << 32) + (total << 48);
#pragma unroll
    for (int i = 0; i < kSlotsPerThread; ++i) {
      const int field = 16 * (mine[i] >> shift & 3);
      words[places >> field & 0xFFFF] = mine[i];
      places += Counters(1) << field;
    }
    __syncthreads();
  }
}

/// `ends` are the running sums of the counts. The tile is sorted first, so that neighbouring
/// threads write to neighbouring places. The last pass has an `order`, and writes its first `kept`
/// alone.
KERNEL mxrt_radix_move(const Bits* x, const Key* keys, const Place* positions, const Long* ends,
                       Key* next_keys, Place* next_positions, Long* order, Lines lines,
                       Long descending, Divisor tiles, Long shift, Long kept) {
  __shared__ Key tile_keys[kSortTile];
  __shared__ Place tile_positions[kSortTile];
  __shared__ unsigned words[kSortTile];
  __shared__ Long displacements[kDigits];
  const RadixTile tile(lines, tiles);
  const KeyLine source(x, lines, tile.line, descending);
  for (int slot = threadIdx.x; slot < kSortTile; slot += kThreads) {
    Key key = kLastKey;
    if (slot < tile.size) {
      key = keys != nullptr ? keys[tile.offset + slot] : source[tile.begin + slot];
      tile_keys[slot] = key;
      tile_positions[slot] =
          keys != nullptr ? positions[tile.offset + slot] : Place(tile.begin + slot);
    }
    words[slot] = unsigned(key >> shift & (kDigits - 1)) << 16 | slot;
  }
  __syncthreads();
  sort_by_digit(words);

  for (int rank = threadIdx.x; rank < tile.size; rank += kThreads) {
    const unsigned digit = words[rank] >> 16;
    if (rank + 1 < tile.size && words[rank + 1] >> 16 == digit) continue;
    displacements[digit] = ends[(tile.line * kDigits + digit) * tiles.size + tile.index] - rank - 1;
  }
  __syncthreads();
  for (int rank = threadIdx.x; rank < tile.size; rank += kThreads) {
    const unsigned slot = words[rank] & 0xFFFF;
    const Long place = displacements[words[rank] >> 16] + rank;
    if (order == nullptr) {
      next_keys[tile.line * lines.length.size + place] = tile_keys[slot];
      next_positions[tile.line * lines.length.size + place] = tile_positions[slot];
    } else if (place < kept) {
      order[source.dense(kept, place)] = tile_positions[slot];
    }
  }
}

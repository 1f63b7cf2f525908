// Stable sorting and top-k by comparison. Positions are row-major, with the keys' outer axes.

/// A block's keys, each with the slot that it started in, which breaks ties.
struct SortTile {
  Key keys[kSortTile];
  unsigned short slots[kSortTile];

  INLINE void order(int low, int high) {
    const Key a = keys[low], b = keys[high];
    const unsigned short i = slots[low], j = slots[high];
    if (a < b || (a == b && i < j)) return;
    keys[low] = b, keys[high] = a;
    slots[low] = j, slots[high] = i;
  }
  /// Orders each of the first `width` slots of every `span` with its mirror image in the run that
  /// starts half a span later. Of two sorted runs, the first then has the lesser half, and is
  /// bitonic.
  INLINE void mirror(int width_shift, int span_shift) {
    const int width = 1 << width_shift;
    for (int pair = threadIdx.x; pair < kSortTile >> span_shift << width_shift; pair += kThreads) {
      const int run = pair >> width_shift << span_shift, i = pair & (width - 1);
      order(run + i, run + (1 << (span_shift - 1)) + width - 1 - i);
    }
    __syncthreads();
  }
  /// Sorts the bitonic run of `width` that starts every `span`.
  INLINE void settle(int width_shift, int span_shift) {
    for (int distance = 1 << width_shift >> 1; distance > 0; distance /= 2) {
      const int half_shift = width_shift - 1;
      for (int pair = threadIdx.x; pair < kSortTile >> span_shift << half_shift; pair += kThreads) {
        const int i = pair & ((1 << half_shift) - 1);
        const int low = (pair >> half_shift << span_shift) + i + (i & -distance);
        order(low, low + distance);
      }
      __syncthreads();
    }
  }
};

/// Cuts each line into `pieces` of 2^piece_shift, and writes the best `keep` of each, in order and
/// side by side, to lines of `kept`. A block takes as many pieces as fill its tile. A line is
/// `length` of the `candidates`, or without those all of x. Sorted runs grow to 2^keep_shift, and
/// from then on each merge drops its worse half (Shanbhag, Pirk and Madden, 2018).
KERNEL mxrt_sort_tiles(const Bits* x, const Long* candidates, Long* order, Lines lines,
                       Long descending, Long line_count, Long length, Divisor pieces,
                       Long piece_shift, Long keep_shift, Long keep, Long kept) {
  __shared__ SortTile tile;
  const Long first_piece = Long(blockIdx.x) * (kSortTile >> piece_shift);
  const int piece_mask = (1 << piece_shift) - 1;
  for (int slot = threadIdx.x; slot < kSortTile; slot += kThreads) {
    Long line = first_piece + (slot >> piece_shift);
    const Long along = (peel(line, pieces) << piece_shift) + (slot & piece_mask);
    Key key = kLastKey;
    if (line < line_count && along < length) {
      const KeyLine keys(x, lines, line, descending);
      key = keys[candidates != nullptr ? candidates[keys.dense(length, along)] : along];
    }
    tile.keys[slot] = key;
    tile.slots[slot] = slot & piece_mask;
  }
  __syncthreads();

  for (int shift = 0; shift < piece_shift; ++shift) {
    const int width_shift = int(smaller(shift, keep_shift));
    tile.mirror(width_shift, shift + 1);
    tile.settle(width_shift, shift < keep_shift ? shift : shift + 1);
  }

  for (int slot = threadIdx.x; slot < kSortTile; slot += kThreads) {
    const int rank = slot & piece_mask;
    if (rank >= keep) continue;
    Long line = first_piece + (slot >> piece_shift);
    const Long piece = peel(line, pieces);
    const Long along = (piece << piece_shift) + tile.slots[slot];
    if (line >= line_count || along >= length) continue;
    const KeyLine keys(x, lines, line, descending);
    order[keys.dense(kept, piece * keep + rank)] =
        candidates != nullptr ? candidates[keys.dense(length, along)] : along;
  }
}

/// Merges neighbouring runs of `width`, a power of two, and writes the first `kept` of each line.
/// An element finds its own place, by counting those that come before it.
KERNEL mxrt_sort_merge(const Bits* x, const Long* runs, Long* order, Lines lines, Long descending,
                       Long width, Long kept) {
  if (thread_index() >= lines.elements) return;
  const Position at(thread_index(), lines);
  const KeyLine keys(x, lines, at.outer * lines.inner.size + at.inner, descending);
  const Long position = runs[thread_index()];
  const Key mine = keys[position];
  const Long own_run = at.along & -width;
  const Long other_run = own_run ^ width;
  Long low = other_run;
  for (Long high = smaller(other_run + width, lines.length.size); low < high;) {
    const Long middle = (low + high) / 2;
    const Key other = keys[runs[keys.dense(lines.length.size, middle)]];
    if (other < mine || (other == mine && other_run < own_run)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const Long place = smaller(own_run, other_run) + (at.along - own_run) + (low - other_run);
  if (place < kept) order[keys.dense(kept, place)] = position;
}

// A stable merge sort of positions. In each pass an element finds its own place, by counting those
// that come before it. The positions are row-major, with the shape of the keys.

struct Entry {
  Working key;
  Long position;
};

struct Keys {
  const T* first;
  Long stride;
  bool descending;

  INLINE Entry operator[](Long position) const {
    return {convert<Working>(first[position * stride]), position};
  }
  /// NaN counts as the largest.
  INLINE bool precedes(Entry a, Entry b) const {
    const bool less = a.key < b.key || (a.key == a.key && b.key != b.key);
    const bool greater = b.key < a.key || (b.key == b.key && a.key != a.key);
    return less || greater ? less != descending : a.position < b.position;
  }
};

KERNEL mxrt_sort_tiles(const T* x, Long* order, Lines lines, Long descending) {
  if (thread_index() >= lines.elements) return;
  const Position at(thread_index(), lines);
  const Keys keys{x + at.line_in(lines), lines.stride, descending != 0};
  const Entry mine = keys[at.along];
  const Long begin = at.along / kSortTile * kSortTile;
  Long place = begin;
  for (Long other = begin; other < smaller(begin + kSortTile, lines.length.size); ++other)
    place += keys.precedes(keys[other], mine);
  order[at.dense_line(lines.length.size, lines) + place * lines.inner.size] = at.along;
}

/// Merges neighbouring runs of `width`, a power of two.
KERNEL mxrt_sort_merge(const T* x, const Long* runs, Long* order, Lines lines, Long descending,
                       Long width) {
  if (thread_index() >= lines.elements) return;
  const Position at(thread_index(), lines);
  const Keys keys{x + at.line_in(lines), lines.stride, descending != 0};
  const Long line = at.dense_line(lines.length.size, lines);
  const Entry mine = keys[runs[thread_index()]];
  const Long own_run = at.along & -width;
  const Long other_run = own_run ^ width;
  Long low = other_run;
  for (Long high = smaller(other_run + width, lines.length.size); low < high;) {
    const Long middle = (low + high) / 2;
    if (keys.precedes(keys[runs[line + middle * lines.inner.size]], mine)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const Long place = smaller(own_run, other_run) + (at.along - own_run) + (low - other_run);
  order[line + place * lines.inner.size] = mine.position;
}

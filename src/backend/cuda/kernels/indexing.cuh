// A thread for each element of the selection. `picks` describes the indices.

INLINE bool is_valid(Long index, Long limit, volatile Fault* fault) {
  if (index >= 0 && index < limit) return true;
  if (fault->raised == 0) {
    fault->index = index;
    fault->limit = limit;
    __threadfence_system();
    fault->raised = 1;
  }
  return false;
}

KERNEL mxrt_gather(const T* x, const Long* indices, T* result, Lines picks, Long limit,
                   Fault* fault) {
  const Long i = thread_index();
  if (i >= picks.elements) return;
  const Position at(i, picks);
  const Long index = indices[at.line_in(picks) + at.along * picks.stride];
  result[i] = is_valid(index, limit, fault)
                  ? x[at.dense_line(limit, picks) + index * picks.inner.size]
                  : T{};
}

#ifdef SCATTER_ADDS
/// A line of indices and its updates, by rank. `order` sorts each line stably, and is null if the
/// lines have one element.
struct SortedLine {
  const Long* indices;
  const Long* order;
  const T* updates;
  Long index_stride, order_stride, update_stride;

  INLINE SortedLine(const Position& at, const Long* all_indices, const Long* all_orders,
                    const T* all_updates, const Lines& picks, const Lines& sorted)
      : indices(all_indices + at.line_in(picks)),
        order(all_orders != nullptr ? all_orders + at.line_in(sorted) : nullptr),
        updates(all_updates + at.dense_line(picks.length.size, picks)),
        index_stride(picks.stride),
        order_stride(sorted.stride),
        update_stride(picks.inner.size) {}

  INLINE Long pick(Long rank) const { return order != nullptr ? order[rank * order_stride] : rank; }
  INLINE Long index(Long rank) const { return indices[pick(rank) * index_stride]; }
  INLINE T update(Long rank) const { return updates[pick(rank) * update_stride]; }
#if SCATTER_ADDS
  /// Adds a range of this line's `sums` to the total, or without those a range of its updates.
  INLINE Working add(Working total, const Working* sums, Long begin, Long end) const {
    if (sums == nullptr) {
#pragma unroll 8
      for (Long rank = begin; rank < end; ++rank) total += convert<Working>(update(rank));
    } else {
#pragma unroll 8
      for (Long i = begin; i < end; ++i) total += sums[i * update_stride];
    }
    return total;
  }
#endif
};

#if SCATTER_ADDS
/// Sums each segment of `span` ranks that lies within a run of equal indices. `terms` are the sums
/// of the level before, and null for the first.
KERNEL mxrt_scatter_segments(const Long* indices, const Long* order, const T* updates,
                             const Working* terms, Working* sums, Lines picks, Lines sorted,
                             Lines segments, Long span) {
  if (thread_index() >= segments.elements) return;
  const Position at(thread_index(), segments);
  const SortedLine line(at, indices, order, updates, picks, sorted);
  if (line.index(at.along * span) != line.index((at.along + 1) * span - 1)) return;
  if (terms != nullptr) terms += at.dense_line(picks.length.size * kScatterSegment / span, picks);
  const Long first = at.along * kScatterSegment;
  // Unlike 0, -0 leaves every number as it is.
  sums[thread_index()] = line.add(-Working(0), terms, first, first + kScatterSegment);
}
#endif

/// The first thread of a run of equal indices does the whole run, so the result never depends on
/// timing. It takes the whole segments of a long run from the `levels` of sums.
KERNEL mxrt_scatter(const Long* indices, const Long* order, const T* updates, T* result,
                    Lines picks, Lines sorted, Long limit, Fault* fault, const void* sums,
                    Long levels, Long line_count) {
  const Long i = thread_index();
  if (i >= picks.elements) return;
  const Position at(i, picks);
  const SortedLine line(at, indices, order, updates, picks, sorted);
  const Long index = line.index(at.along);
  if ((at.along > 0 && line.index(at.along - 1) == index) || !is_valid(index, limit, fault)) return;

  // Knowing the end beforehand lets the loads of a long run overlap.
  Long end = at.along + 1;
  if (end < picks.length.size && line.index(end) == index) {
    for (Long beyond = picks.length.size; end < beyond;) {
      const Long middle = (end + beyond) / 2;
      if (line.index(middle) == index) {
        end = middle + 1;
      } else {
        beyond = middle;
      }
    }
  }
  T& target = result[at.dense_line(limit, picks) + index * picks.inner.size];
#if SCATTER_ADDS
  Working total = convert<Working>(target);
  const Working* terms = nullptr;
  const Working* level = static_cast<const Working*>(sums);
  Long begin = at.along;
  for (Long length = picks.length.size; levels > 0; --levels) {
    const Long first = (begin + kScatterSegment - 1) / kScatterSegment;
    const Long last = end / kScatterSegment;
    if (first >= last) break;
    total = line.add(total, terms, begin, first * kScatterSegment);
    total = line.add(total, terms, last * kScatterSegment, end);
    length /= kScatterSegment;
    terms = level + at.dense_line(length, picks);
    level += line_count * length;
    begin = first;
    end = last;
  }
  target = convert<T>(line.add(total, terms, begin, end));
#else
  target = line.update(end - 1);
#endif
}
#endif

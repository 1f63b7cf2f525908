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
/// `order` sorts each line of indices stably, and is null if the lines have one element. The first
/// thread of a run of equal indices does the whole run, so the result never depends on timing.
KERNEL mxrt_scatter(const Long* indices, const Long* order, const T* updates, T* result,
                    Lines picks, Lines sorted, Long limit, Fault* fault) {
  const Long i = thread_index();
  if (i >= picks.elements) return;
  const Position at(i, picks);
  const auto pick = [&](Long rank) {
    return order != nullptr ? order[at.line_in(sorted) + rank * sorted.stride] : rank;
  };
  const auto index_at = [&](Long rank) {
    return indices[at.line_in(picks) + pick(rank) * picks.stride];
  };
  const Long index = index_at(at.along);
  if ((at.along > 0 && index_at(at.along - 1) == index) || !is_valid(index, limit, fault)) return;

  // Knowing the end beforehand lets the loads of a long run overlap.
  Long end = at.along + 1;
  if (end < picks.length.size && index_at(end) == index) {
    for (Long beyond = picks.length.size; end < beyond;) {
      const Long middle = (end + beyond) / 2;
      if (index_at(middle) == index) {
        end = middle + 1;
      } else {
        beyond = middle;
      }
    }
  }
  updates += at.dense_line(picks.length.size, picks);
  T& target = result[at.dense_line(limit, picks) + index * picks.inner.size];
#if SCATTER_ADDS
  Working total = convert<Working>(target);
#pragma unroll 8
  for (Long rank = at.along; rank < end; ++rank)
    total += convert<Working>(updates[pick(rank) * picks.inner.size]);
  target = convert<T>(total);
#else
  target = updates[pick(end - 1) * picks.inner.size];
#endif
}
#endif

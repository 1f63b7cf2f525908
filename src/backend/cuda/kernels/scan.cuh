// Running sums, with a thread for each chunk of a line. `chunks` describes the array of their
// totals.

KERNEL mxrt_scan_totals(const T* x, Total* totals, Lines chunks, Long length) {
  if (thread_index() >= chunks.elements) return;
  const Position at(thread_index(), chunks);
  x += at.dense_line(length, chunks);
  Total total = 0;
  for (Long i = at.along * kScanChunk; i < smaller((at.along + 1) * kScanChunk, length); ++i)
    total += x[i * chunks.inner.size];
  totals[thread_index()] = total;
}

/// `totals` are running sums by now. The result may be written over x.
KERNEL mxrt_scan_finish(const T* x, const Total* totals, T* result, Lines chunks, Long length) {
  if (thread_index() >= chunks.elements) return;
  const Position at(thread_index(), chunks);
  const Long line = at.dense_line(length, chunks);
  Total total = at.along > 0 ? totals[thread_index() - chunks.inner.size] : 0;
  for (Long i = at.along * kScanChunk; i < smaller((at.along + 1) * kScanChunk, length); ++i) {
    total += x[line + i * chunks.inner.size];
    result[line + i * chunks.inner.size] = T(total);
  }
}

// A copy in which the source runs along rows and the target along columns. Going through shared
// memory lets both be accessed in order.

KERNEL mxrt_transpose(const T* from, T* to, Long rows, Long columns, Divisor row_tiles,
                      Divisor column_tiles, Long from_row_stride, Long to_column_stride,
                      Long from_batch_stride, Long to_batch_stride) {
  constexpr int kTile = kTransposeTile;
  __shared__ T tile[kTile][kTile + 1];  // one more, so that a column spans every bank
  int batch = int(blockIdx.x);
  const Long column = Long(peel(batch, column_tiles)) * kTile;
  const Long row = Long(peel(batch, row_tiles)) * kTile;
  from += batch * from_batch_stride + row * from_row_stride + column;
  to += batch * to_batch_stride + column * to_column_stride + row;
  const int across = threadIdx.x % kTile;
#pragma unroll
  for (int first = 0; first < kTile; first += kThreads / kTile) {
    const int down = first + threadIdx.x / kTile;
    if (row + down < rows && column + across < columns)
      tile[down][across] = from[down * from_row_stride + across];
  }
  __syncthreads();
#pragma unroll
  for (int first = 0; first < kTile; first += kThreads / kTile) {
    const int down = first + threadIdx.x / kTile;
    if (row + across < rows && column + down < columns)
      to[down * to_column_stride + across] = tile[across][down];
  }
}

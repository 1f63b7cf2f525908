// What comes before and after cuDNN's attention.

/// cuDNN gets at least one key of each example, since it promises nothing for none.
KERNEL mxrt_attention_begin(const Long* lengths, int* query_lengths, int* key_lengths, Long* random,
                            Long batch, Long queries, Long keys, Draws draws) {
  const Long i = thread_index();
  if (i >= batch) return;
  query_lengths[i] = int(queries);
  key_lengths[i] = int(lengths[i] < 1 ? 1 : smaller(lengths[i], keys));
  if (i > 0) return;
  // A seed of its own for each use, as it is not known how far cuDNN counts from the offset.
  const PhiloxBlock drawn = draw(draws, 0);
  random[0] = Long(drawn.words[0] >> 1) << 32 | drawn.words[1];
  random[2] = 0;
}

/// Zeroes the rows of an example without keys, and those of the keys past its length. Only the
/// gradient has the two arrays with a row for each key.
KERNEL mxrt_attention_end(const Long* lengths, T* by_query, T* to_key, T* to_value, Long queries,
                          Long keys, Long width) {
  const Long example = blockIdx.x;
  const Long length = lengths[example] < 0 ? 0 : smaller(lengths[example], keys);
  for (int part = 0; part < (to_key == nullptr ? 1 : 3); ++part) {
    T* results = part == 0 ? by_query : part == 1 ? to_key : to_value;
    const Long rows = part == 0 ? queries : keys;
    const Long first = part == 0 && length > 0 ? queries : length;
    for (Long i = first * width + blockIdx.y * kThreads + threadIdx.x; i < rows * width;
         i += gridDim.y * kThreads)
      results[example * rows * width + i] = T{};
  }
}

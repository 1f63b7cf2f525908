// Copies small arrays, a block for each.

KERNEL mxrt_copy(const Copies copies) {
  struct alignas(16) Vector {
    Long low, high;
  };
  const Copy copy = copies.copy[blockIdx.x];
  const Long vectors = (copy.from | copy.to) % 16 == 0 ? copy.bytes / 16 : 0;
  for (Long i = threadIdx.x; i < vectors; i += kThreads)
    reinterpret_cast<Vector*>(copy.to)[i] = reinterpret_cast<const Vector*>(copy.from)[i];
  for (Long i = 16 * vectors + threadIdx.x; i < copy.bytes; i += kThreads)
    reinterpret_cast<char*>(copy.to)[i] = reinterpret_cast<const char*>(copy.from)[i];
}

// Brings a run's numbers to a CUDA graph. As launch parameters they need no pinned memory that
// would have to stay untouched until the GPU gets to them.

KERNEL mxrt_set_arguments(Long* live, const ArgumentChunk chunk, Long count) {
  if (threadIdx.x < count) live[threadIdx.x] = chunk.words[threadIdx.x];
}

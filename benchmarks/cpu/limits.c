// Prints the float32 operations and the bytes of a copy that the machine manages in a second.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
enum { kLanes = 16 };
#else
enum { kLanes = 8 };
#endif
enum { kChains = 12, kSteps = 20000000, kTries = 15 };
typedef float Vector __attribute__((vector_size(4 * kLanes)));

static volatile float sink;

/// Enough independent chains to hide the latency of a fused multiply-add.
static void multiply_and_add(void) {
  const Vector factor = (Vector){0} + sink;
  Vector sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = factor + (float)i;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (int i = 0; i < kChains; ++i) sums[i] = sums[i] * factor + factor;
  }
  for (int i = 1; i < kChains; ++i) sums[0] += sums[i];
  sink = sums[0][0] * 0;
}

int main(void) {
  const size_t each = (size_t)256 << 20;
  const int threads = omp_get_max_threads();
  char* memory = malloc(2 * each * threads);
  double arithmetic = 1e9;
  double copying = 1e9;
  memset(memory, 1, 2 * each * threads);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double start = omp_get_wtime();
#pragma omp parallel
    multiply_and_add();
    const double middle = omp_get_wtime();
#pragma omp parallel for
    for (int i = 0; i < threads; ++i)
      memcpy(memory + 2 * each * i, memory + (2 * i + 1) * each, each);
    const double end = omp_get_wtime();
    if (middle - start < arithmetic) arithmetic = middle - start;
    if (end - middle < copying) copying = end - middle;
  }
  printf("%g %g\n", 2.0 * kLanes * kChains * kSteps * threads / arithmetic,
         2.0 * (double)each * threads / copying);
  return memory[0] != 1;
}

/* Creates, uses and frees a predictor over and over, and prints how far the heap's peak has risen
 * in the second half. Usage: predict_cycles SYMBOL.json WEIGHTS.params CYCLES [leak] */

#include <mxnet/c_api.h>
#include <mxnet/c_predict_api.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's own function */
size_t __sanitizer_get_current_allocated_bytes(void);

/* The library has no frame pointers, so deeper stacks are noise, and fill the sanitizer's table. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
const char* __asan_default_options(void) { return "malloc_context_size=2"; }

enum { kCapacity = 1 << 16, kInputs = 36, kOutputs = 3 };

static int read_file(const char* path, char* contents) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) exit(2);
  const size_t bytes = fread(contents, 1, kCapacity - 1, file);
  (void)fclose(file);
  return (int)bytes;
}

/* Without what the allocator keeps for reuse, which varies from moment to moment. */
static size_t bytes_in_use(void) {
  if (MXNDArrayWaitAll() != 0 || MXStorageEmptyCache(1, 0) != 0) exit(5);
  return __sanitizer_get_current_allocated_bytes();
}

int main(int count, char** arguments) {
  static char json[kCapacity];
  static char weights[kCapacity];
  if (count < 4) return 2;
  read_file(arguments[1], json);
  const int bytes = read_file(arguments[2], weights);
  const long cycles = strtol(arguments[3], NULL, 10);
  const char* names[] = {"data"};
  const uint32_t starts[] = {0, 4};
  const uint32_t sizes[] = {1, 1, 6, 6};
  const float input[kInputs] = {1};
  float output[kOutputs];

  /* Peaks, since the library prunes a table every few dozen cycles. */
  size_t peaks[2] = {0, 0};
  for (long cycle = 0; cycle < cycles; ++cycle) {
    const size_t in_use = bytes_in_use();
    if (in_use > peaks[cycle >= cycles / 2]) peaks[cycle >= cycles / 2] = in_use;
    PredictorHandle predictor = NULL;
    /* A refusal must not leak either. */
    if (cycle % 16 == 0 &&
        MXPredCreate(json, weights, bytes - 5, 1, 0, 1, names, starts, sizes, &predictor) == 0)
      return 3;
    if (MXPredCreate(json, weights, bytes, 1, 0, 1, names, starts, sizes, &predictor) != 0 ||
        MXPredSetInput(predictor, "data", input, kInputs) != 0 || MXPredForward(predictor) != 0 ||
        MXPredGetOutput(predictor, 0, output, kOutputs) != 0) {
      (void)fputs(MXGetLastError(), stderr);
      return 4;
    }
    if (count == 4) MXPredFree(predictor);
  }
  printf("%ld\n", (long)(peaks[1] - peaks[0]));
  return 0;
}

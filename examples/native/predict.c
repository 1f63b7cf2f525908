/* Prints a model's output for one input, which is a file of float32 values.
 * Usage: predict_c SYMBOL.json WEIGHTS.params INPUT SIZE... */

#include <mxnet/c_predict_api.h>
#include <stdio.h>
#include <stdlib.h>

static void stop(const char* reason, const char* detail) {
  (void)fprintf(stderr, "%s%s\n", reason, detail);
  exit(EXIT_FAILURE);
}

static void check(int status) {
  if (status != 0) stop(MXGetLastError(), "");
}

/* The contents have a zero after them, so that text is a string. */
static void* read_file(const char* path, long* bytes) {
  FILE* file = fopen(path, "rb");
  if (file == NULL || fseek(file, 0, SEEK_END) != 0) stop("cannot open ", path);
  *bytes = ftell(file);
  if (*bytes < 0 || *bytes > INT32_MAX || fseek(file, 0, SEEK_SET) != 0) stop("cannot read ", path);
  void* contents = calloc((size_t)*bytes + 1, 1);
  if (contents == NULL || fread(contents, 1, (size_t)*bytes, file) != (size_t)*bytes)
    stop("cannot read ", path);
  (void)fclose(file);
  return contents;
}

int main(int count, char** arguments) {
  enum { kMostAxes = 8 };
  if (count < 5 || count > 4 + kMostAxes)
    stop("usage: predict_c SYMBOL.json WEIGHTS.params INPUT SIZE...", "");
  const char* names[] = {"data"};
  const uint32_t starts[] = {0, (uint32_t)count - 4};
  uint32_t sizes[kMostAxes];
  for (int i = 4; i < count; ++i) sizes[i - 4] = (uint32_t)strtoul(arguments[i], NULL, 10);

  long bytes = 0;
  char* json = read_file(arguments[1], &bytes);
  void* weights = read_file(arguments[2], &bytes);
  PredictorHandle predictor = NULL;
  check(MXPredCreate(json, weights, (int)bytes, 1, 0, 1, names, starts, sizes, &predictor));
  free(json);
  free(weights);

  float* input = read_file(arguments[3], &bytes);
  check(MXPredSetInput(predictor, "data", input, (uint32_t)((size_t)bytes / sizeof(float))));
  free(input);
  check(MXPredForward(predictor));

  uint32_t* shape = NULL;
  uint32_t rank = 0;
  uint32_t size = 1;
  int dtype = 0;
  check(MXPredGetOutputType(predictor, 0, &dtype));
  if (dtype != 0) stop("the output is not float32", "");
  check(MXPredGetOutputShape(predictor, 0, &shape, &rank));
  for (uint32_t axis = 0; axis < rank; ++axis) size *= shape[axis];
  float* output = calloc(size, sizeof(float));
  check(MXPredGetOutput(predictor, 0, output, size));
  for (uint32_t i = 0; i < size; ++i) printf("%.9g\n", output[i]);
  free(output);
  return MXPredFree(predictor);
}

/* Prediction from a checkpoint, in C. It is binary-compatible with MXNet 1.9.1, and needs no other
 * header of ours.
 *
 * Each function returns 0, or -1 with the reason in MXGetLastError. Separate predictors run on
 * separate threads at once; calls on one predictor take turns. */

#ifndef MXNET_C_PREDICT_API_H_
#define MXNET_C_PREDICT_API_H_

#include <stdbool.h>
#include <stdint.h>

#ifndef MXNET_DLL
#define MXNET_DLL
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t mx_uint;
typedef float mx_float;
typedef void* PredictorHandle;
typedef void* NDListHandle;
typedef void* NDArrayHandle;
/** Gets a name, an array that it must free with MXNDArrayFree, and the user's pointer. */
typedef void (*PredMonitorCallback)(const char*, NDArrayHandle, void*);

/** Why the calling thread's latest failed call failed. */
const char* MXGetLastError(void);

/** Makes a predictor from the contents of a -symbol.json and of a .params file.
 *
 * `device_type` is 1 for the CPU and 2 for a GPU. Input i is called `names[i]`, is float32, and has
 * the sizes from `sizes[starts[i]]` up to `sizes[starts[i + 1]]`. A variable that is neither an
 * input nor a parameter, such as a label, holds zeros. A missing weight is an error. */
int MXPredCreate(const char* json, const void* params, int params_bytes, int device_type,
                 int device_id, uint32_t input_count, const char** names, const uint32_t* starts,
                 const uint32_t* sizes, PredictorHandle* predictor);
/** The same, with other dtypes for some inputs. c_api.h lists their numbers. */
int MXPredCreateEx(const char* json, const void* params, int params_bytes, int device_type,
                   int device_id, uint32_t input_count, const char** names, const uint32_t* starts,
                   const uint32_t* sizes, uint32_t dtype_count, const char** dtype_names,
                   const int* dtypes, PredictorHandle* predictor);
/** The same, but the outputs are those of the named layers, as in "fc1". */
int MXPredCreatePartialOut(const char* json, const void* params, int params_bytes, int device_type,
                           int device_id, uint32_t input_count, const char** names,
                           const uint32_t* starts, const uint32_t* sizes, uint32_t layer_count,
                           const char** layers, PredictorHandle* predictor);
/** Fills `predictors` with `count` of them, which share one copy of the weights. */
int MXPredCreateMultiThread(const char* json, const void* params, int params_bytes, int device_type,
                            int device_id, uint32_t input_count, const char** names,
                            const uint32_t* starts, const uint32_t* sizes, int count,
                            PredictorHandle* predictors);
/** Another predictor over the same weights, for other input shapes. Each must be freed. */
int MXPredReshape(uint32_t input_count, const char** names, const uint32_t* starts,
                  const uint32_t* sizes, PredictorHandle original, PredictorHandle* predictor);
int MXPredFree(PredictorHandle predictor);

/** Copies in `count` elements of the input's own dtype, which must be all of them. */
int MXPredSetInput(PredictorHandle predictor, const char* name, const float* elements,
                   uint32_t count);
int MXPredForward(PredictorHandle predictor);
/** The graph is compiled as a whole, so step 0 runs all of it and leaves no more. */
int MXPredPartialForward(PredictorHandle predictor, int step, int* steps_left);
/** The sizes belong to the predictor. A shape that depends on values is known after a forward. */
int MXPredGetOutputShape(PredictorHandle predictor, uint32_t index, uint32_t** sizes,
                         uint32_t* rank);
int MXPredGetOutputType(PredictorHandle predictor, uint32_t index, int* dtype);
/** Copies out `count` elements of the output's own dtype, which must be all of them. */
int MXPredGetOutput(PredictorHandle predictor, uint32_t index, float* elements, uint32_t count);
/** Shows `show` the result of each operator, and with `inputs_too` its inputs. This is slow. */
int MXPredSetMonitorCallback(PredictorHandle predictor, PredMonitorCallback show, void* user,
                             bool inputs_too);

/** Reads the contents of an array file, such as a mean image, as float32. */
int MXNDListCreate(const char* contents, int bytes, NDListHandle* list, uint32_t* length);
/** What it gives belongs to the list. */
int MXNDListGet(NDListHandle list, uint32_t index, const char** name, const float** elements,
                const uint32_t** sizes, uint32_t* rank);
int MXNDListFree(NDListHandle list);

#ifdef __cplusplus
}
#endif

#endif /* MXNET_C_PREDICT_API_H_ */

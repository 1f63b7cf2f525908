#include "runtime/autograd/autograd.h"

#include "c_api/handles.h"
#include "runtime/call/state.h"
#include "symbol/recorded_symbol.h"

using namespace mxrt;
using namespace mxrt::c;

int MXAutogradSetIsRecording(int on, int* previous) {
  return guard(NEEDS(previous),
               [&] { *previous = std::exchange(thread_state().recording, on != 0); });
}

int MXAutogradSetIsTraining(int on, int* previous) {
  return guard(NEEDS(previous),
               [&] { *previous = std::exchange(thread_state().training, on != 0); });
}

int MXAutogradIsRecording(bool* on) {
  return guard(NEEDS(on), [&] { *on = thread_state().recording; });
}

int MXAutogradIsTraining(bool* on) {
  return guard(NEEDS(on), [&] { *on = thread_state().training; });
}

int MXAutogradMarkVariables(uint32_t count, NDArrayHandle* variables, uint32_t* requests,
                            NDArrayHandle* gradients) {
  return guard(NEEDS(), [&] {
    present_items(variables, count, "variables");
    items(requests, count, "requests");
    const std::vector<NDArray> buffers = arrays_of(gradients, count, "gradients");
    for (uint32_t i = 0; i < count; ++i)
      mark_variable(array_of(variables[i]), buffers[i], request_numbered(requests[i]));
  });
}

int MXAutogradBackward(uint32_t count, NDArrayHandle* heads, NDArrayHandle* head_gradients,
                       int retain) {
  return MXAutogradBackwardEx(count, heads, head_gradients, 0, nullptr, retain, 0, 1, nullptr,
                              nullptr);
}

int MXAutogradComputeGradient(uint32_t count, NDArrayHandle* heads) {
  return MXAutogradBackward(count, heads, nullptr, 0);
}

int MXAutogradBackwardEx(uint32_t count, NDArrayHandle* heads, NDArrayHandle* head_gradients,
                         uint32_t variable_count, NDArrayHandle* variables, int retain,
                         int differentiable, int training, NDArrayHandle** gradients,
                         int** storage) {
  return guard(NEEDS(heads), [&] {
    const std::vector<NDArray> from = arrays_of(heads, count, "heads");
    const StateScope scope;
    thread_state().training = training != 0;
    if (variable_count == 0) {
      require(differentiable == 0, "a differentiable gradient needs its variables named");
      return backward(from, optional_arrays(head_gradients, count), retain != 0);
    }
    NEEDS_AS("MXAutogradBackwardEx", gradients, storage).check();
    thread_local LentArrays lent;
    *gradients = lent.keep(mxrt::gradients(from, optional_arrays(head_gradients, count),
                                           arrays_of(variables, variable_count, "variables"),
                                           retain != 0, differentiable != 0));
    *storage = lent.storage_types();
  });
}

int MXAutogradGetSymbol(NDArrayHandle array, SymbolHandle* result) {
  return guard(NEEDS(array, result),
               [&] { *result = new_handle(recorded_symbol(array_of(array))); });
}

int MXNDArrayGetGrad(NDArrayHandle array, NDArrayHandle* gradient) {
  return guard(NEEDS(array, gradient), [&] {
    const auto& node = behind<NDArray>(array).entry().node;
    *gradient = node && node->gradient ? new_handle(node->gradient) : nullptr;
  });
}

int MXNDArrayDetach(NDArrayHandle array, NDArrayHandle* result) {
  return guard(NEEDS(array, result),
               [&] { *result = new_handle(behind<NDArray>(array).detached()); });
}

int MXNDArrayGetGradState(NDArrayHandle variable, int* fresh) {
  return guard(NEEDS(variable, fresh), [&] {
    const auto& node = behind<NDArray>(variable).entry().node;
    *fresh = node && node->fresh;
  });
}

int MXNDArraySetGradState(NDArrayHandle variable, int fresh) {
  return guard(NEEDS(variable), [&] {
    const auto& node = behind<NDArray>(variable).entry().node;
    require(node != nullptr, "the array is not marked as a variable");
    node->fresh = fresh != 0;
  });
}

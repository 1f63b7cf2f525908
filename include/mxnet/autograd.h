#pragma once

#include "mxnet/invoke.h"

namespace mxnet {

/// While it lives, the calling thread's work is recorded, and layers such as Dropout train.
class Recording {
 public:
  /// `Recording(false, false)` pauses both instead.
  explicit Recording(bool recording = true, bool training = true) {
    check(MXAutogradSetIsRecording(recording, &was_recording_));
    check(MXAutogradSetIsTraining(training, &was_training_));
  }
  ~Recording() {
    MXAutogradSetIsRecording(was_recording_, &was_recording_);
    MXAutogradSetIsTraining(was_training_, &was_training_);
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

 private:
  int was_recording_ = 0;
  int was_training_ = 0;
};

/// Makes the array a variable. Each backward pass replaces its gradient, or else adds to it.
inline void attach_grad(const Array& variable, bool accumulate = false) {
  const Array buffer = invoke("zeros_like", {variable.detach()});
  NDArrayHandle array = variable.handle();
  NDArrayHandle gradient = buffer.handle();
  uint32_t request = accumulate ? 3 : 1;
  check(MXAutogradMarkVariables(1, &array, &request, &gradient));
}

/// The array that backward passes write.
inline Array grad(const Array& variable) {
  NDArrayHandle gradient = nullptr;
  check(MXNDArrayGetGrad(variable.handle(), &gradient));
  if (gradient == nullptr) throw Error("grad: call attach_grad on the array first");
  return Array::adopt(gradient);
}

/// Sends the gradient of the sum of `head`, weighted by `seed` if given, to the variables.
inline void backward(const Array& head, const Array& seed = {}, bool retain_graph = false) {
  NDArrayHandle from = head.handle();
  NDArrayHandle weights = seed.handle();
  check(MXAutogradBackward(1, &from, &weights, retain_graph));
}

}  // namespace mxnet

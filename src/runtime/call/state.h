#pragma once

#include "backend/registry.h"
#include "compiler/compile.h"
#include "ir/function.h"

namespace mxrt {

/// The switches of the calling thread.
struct ThreadState {
  bool recording = false;
  bool training = false;
  bool numpy_shape = false;
  compiler::Optimization optimization = compiler::Optimization::kFull;
};

ThreadState& thread_state();

/// Puts the thread's switches back at the end of a scope.
class StateScope {
 public:
  StateScope() = default;
  ~StateScope() { thread_state() = saved_; }
  StateScope(const StateScope&) = delete;
  StateScope& operator=(const StateScope&) = delete;

 private:
  ThreadState saved_ = thread_state();
};

/// For the runtime's own calls: nothing is recorded, and every shape is exact.
class Unrecorded : StateScope {
 public:
  Unrecorded() {
    thread_state().recording = false;
    thread_state().numpy_shape = true;
  }
};

/// NumPy-shape mode for every thread, on top of each one's own switch.
bool global_numpy_shape();
void set_global_numpy_shape(bool enabled);

/// For every thread. No operators turns it off.
void set_mixed_precision(ir::MixedPrecision policy);

ir::Mode current_mode();

/// Waits for the engine and every device, and raises the oldest error that has not been raised.
void wait_for_all();

}  // namespace mxrt

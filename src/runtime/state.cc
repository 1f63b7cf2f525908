#include "runtime/state.h"

#include <atomic>

#include "backend/cpu/backend.h"

namespace mxrt {
namespace {
std::atomic<bool> numpy_shape_everywhere = false;
}  // namespace

ThreadState& thread_state() {
  thread_local ThreadState state;
  return state;
}

bool global_numpy_shape() { return numpy_shape_everywhere; }
void set_global_numpy_shape(bool enabled) { numpy_shape_everywhere = enabled; }

ir::Mode current_mode() {
  const ThreadState& state = thread_state();
  return {state.training, state.numpy_shape || numpy_shape_everywhere};
}

compiler::Backend& backend_for(Context context) {
  require(context.type != DeviceType::kGpu, "no GPU is available for ", context,
          ": this version of mxrt runs on the CPU only. Use mx.cpu() instead.");
  return cpu::backend();
}

}  // namespace mxrt

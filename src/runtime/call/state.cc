#include "runtime/call/state.h"

#include <atomic>

#include "engine/engine.h"

namespace mxrt {
namespace {
std::atomic<bool> numpy_shape_everywhere = false;
std::atomic<const ir::MixedPrecision*> mixed_precision = nullptr;
}  // namespace

ThreadState& thread_state() {
  thread_local ThreadState state;
  return state;
}

bool global_numpy_shape() { return numpy_shape_everywhere; }
void set_global_numpy_shape(bool enabled) { numpy_shape_everywhere = enabled; }

void set_mixed_precision(ir::MixedPrecision policy) {
  mixed_precision = policy.operators.empty() ? nullptr : new ir::MixedPrecision(std::move(policy));
}

ir::Mode current_mode() {
  const ThreadState& state = thread_state();
  return {state.training, state.numpy_shape || numpy_shape_everywhere, mixed_precision};
}

void wait_for_all() {
  engine::Engine::get().wait_for_all();
  gpus().synchronize_all();
}

}  // namespace mxrt

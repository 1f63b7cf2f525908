#include "machine/context.h"

#include <pthread.h>

#include <algorithm>
#include <array>

#include "machine/call.h"
#include "machine/stream.h"
#include "settings.h"

namespace stand_in {
namespace {

std::vector<CUctx_st>* all_devices = nullptr;
bool forked = false;

// It has no destructor, so that it still works while a thread or the process ends.
struct ContextStack {
  std::array<CUcontext, 64> contexts;
  size_t depth;
};
thread_local ContextStack stack;

}  // namespace

CUresult start() {
  if (all_devices) return CUDA_SUCCESS;
  if (settings::device_count() == 0) return CUDA_ERROR_NO_DEVICE;
  all_devices = new std::vector<CUctx_st>(settings::device_count());
  for (CUctx_st& context : *all_devices) {
    context.device = &context - all_devices->data();
    context.unlucky = context.device == 1;
    context.capability = settings::capability();
    context.multiprocessors = settings::multiprocessors();
    context.total_bytes = settings::bytes_per_device();
    create_stream(context);
  }
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return CUDA_SUCCESS;
}

bool forked_after_start() { return forked; }

std::vector<CUctx_st>& devices() {
  require(all_devices, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
  return *all_devices;
}

CUctx_st& device(CUdevice ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(devices()), CUDA_ERROR_INVALID_DEVICE,
          "there is no such device");
  return devices()[ordinal];
}

CUctx_st& usable(CUcontext context) {
  const auto is_it = [&](const CUctx_st& known) { return &known == context && known.retained; };
  require(std::ranges::any_of(devices(), is_it), CUDA_ERROR_INVALID_CONTEXT, "not a context");
  require(context->fault == CUDA_SUCCESS, context->fault, "earlier work on this device failed");
  return *context;
}

CUctx_st& current() {
  devices();
  require(stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  return usable(stack.contexts[stack.depth - 1]);
}

void push_context(CUcontext context) {
  require(context && &device(context->device) == context && context->retained,
          CUDA_ERROR_INVALID_CONTEXT, "not a context");
  require(stack.depth < stack.contexts.size(), CUDA_ERROR_INVALID_VALUE,
          "contexts are pushed and never popped");
  stack.contexts[stack.depth++] = context;
}

CUcontext pop_context() {
  require(stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  return stack.contexts[--stack.depth];
}

}  // namespace stand_in

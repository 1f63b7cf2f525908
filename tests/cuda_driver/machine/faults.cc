#include "machine/faults.h"

#include <array>
#include <csetjmp>
#include <csignal>

#include "machine/call.h"
#include "machine/context.h"
#include "machine/memory.h"

namespace stand_in {
namespace {

constexpr std::array kSignals{SIGSEGV, SIGILL, SIGFPE};
std::array<struct sigaction, kSignals.size()> host_actions;

thread_local CUcontext running_on = nullptr;
sigjmp_buf escape;

void restore_host_actions() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &host_actions[i], nullptr);
}

void on_signal(int signal, siginfo_t* info, void* /*registers*/) {
  if (!running_on) {
    restore_host_actions();  // the host's own fault, which now happens again
  } else if (signal != SIGSEGV || !open_memory(*running_on, info->si_addr)) {
    siglongjmp(escape, signal);
  }
}

void run_or_throw(const Work& work) {
  switch (sigsetjmp(escape, 0)) {
    case 0:
      return work.run();
    case SIGSEGV:
      throw Misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "touched memory that this device does not hold");
    case SIGILL:
      throw Misuse(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access, or an index past an array");
    default:
      throw Misuse(CUDA_ERROR_LAUNCH_FAILED, "an integer division whose result is undefined");
  }
}

}  // namespace

Running::Running() {
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &host_actions[i]);
}

Running::~Running() {
  close_memory();
  restore_host_actions();
}

void Running::run(CUctx_st& context, const Work& work) {
  if (context.fault != CUDA_SUCCESS) return;
  if (previous_ != &context) close_memory();
  running_on = previous_ = &context;
  try {
    run_or_throw(work);
  } catch (const Misuse& misuse) {
    report(work.name, misuse.what());
    context.fault = static_cast<CUresult>(misuse.status);
  }
  running_on = nullptr;
}

}  // namespace stand_in

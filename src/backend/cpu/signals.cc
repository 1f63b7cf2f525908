#include "backend/cpu/signals.h"

#include <omp.h>
#include <pthread.h>

#include <utility>

namespace mxrt::cpu {
namespace {

sigset_t block_signals() {
  sigset_t blocked{};
  sigset_t before{};
  sigfillset(&blocked);
  // A crash must still reach its handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  return before;
}

void block_if_helper() {
  thread_local bool blocked = false;
  if (omp_get_thread_num() != 0 && !std::exchange(blocked, true)) block_signals();
}

}  // namespace

SignalsHeld::SignalsHeld() {
  if (omp_get_thread_num() == 0) before_ = block_signals();
  if (omp_get_level() > 0) {
    block_if_helper();
    return;
  }
  // Helpers that are made after this inherit our mask.
#pragma omp parallel
  block_if_helper();
}

SignalsHeld::~SignalsHeld() {
  if (before_) pthread_sigmask(SIG_SETMASK, &*before_, nullptr);
}

}  // namespace mxrt::cpu

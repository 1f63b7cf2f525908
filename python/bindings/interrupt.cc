#include "interrupt.h"

#include <csignal>

namespace mxrt::python {
namespace {

void (*python_handler)(int) = nullptr;
thread_local bool watching = false;

void on_ctrl_c(int signal) {
  python_handler(signal);
  note_interrupt();
}

}  // namespace

void watch_for_ctrl_c() {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  const auto handler = action.sa_handler;
  if ((action.sa_flags & SA_SIGINFO) != 0 || handler == SIG_DFL || handler == SIG_IGN ||
      python_handler != nullptr)
    return;
  python_handler = handler;
  action.sa_handler = on_ctrl_c;
  sigaction(SIGINT, &action, nullptr);
  watching = true;
}

bool is_watching_thread() { return watching; }

}  // namespace mxrt::python

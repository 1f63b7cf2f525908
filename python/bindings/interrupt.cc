#include "interrupt.h"

#include <csignal>

namespace mxrt::python {
namespace {

void (*python_handler)(int) = nullptr;
thread_local bool watching = false;
thread_local bool diverted = false;

void on_ctrl_c(int signal) {
  python_handler(signal);
  note_interrupt();
}

/// `signal` wraps this module in conversions that cost as much as a small model's step.
py::object signals() { return py::module_::import("_signal"); }

/// Unlike signal.signal alone, it keeps what the operating system calls, which may be ours.
py::object swap_handler(py::handle handler) {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  py::object before = signals().attr("signal")(SIGINT, handler);
  sigaction(SIGINT, &action, nullptr);
  return before;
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

bool is_watching_thread() { return watching && !diverted; }

py::object divert_ctrl_c(py::handle handler) {
  if (diverted || PyCallable_Check(signals().attr("getsignal")(SIGINT).ptr()) == 0)
    return py::none();
  try {
    py::object before = swap_handler(handler);
    diverted = true;
    return before;
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    return py::none();
  }
}

void restore_ctrl_c(py::handle handler) {
  diverted = false;
  swap_handler(handler);
}

}  // namespace mxrt::python

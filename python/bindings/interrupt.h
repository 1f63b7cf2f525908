#pragma once

#include "base/interrupt.h"
#include "bindings.h"

namespace mxrt::python {

/// Call it on the main thread, while SIGINT has Python's default handler. A handler that the
/// program sets later replaces ours too, and so never sees half a step.
void watch_for_ctrl_c();
bool is_watching_thread();

/// Gives Python another handler for SIGINT, and returns the one it had. Returns None, and does
/// nothing, if that was no function or is diverted already, or if this is not the main thread.
py::object divert_ctrl_c(py::handle handler);
void restore_ctrl_c(py::handle handler);

/// `without_gil` for a forward or backward pass. Ctrl-C ends it with KeyboardInterrupt.
template <class Body>
void interruptibly(const Body& body) {
  try {
    const Interruptible scope(is_watching_thread());
    without_gil(body);
  } catch (const Interrupted&) {
    if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw py::error_already_set();
  }
}

}  // namespace mxrt::python

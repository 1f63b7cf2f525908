// Forks, worker processes, and the memory that they share.

#include <unistd.h>

#include <chrono>
#include <thread>

#include "bindings.h"
#include "io/shared_memory.h"

namespace mxrt::python {
namespace {

void prepare_fork() {
  // The calls that it waits for may need the GIL, to drop an object.
  PyThreadState* const thread = PyEval_SaveThread();
  hold_calls();
  PyEval_RestoreThread(thread);
}

/// PR_SET_PDEATHSIG would fire when the thread that forked ends, a pipe stays open in the parent's
/// other children, and a thread of Python's could not run while a stuck worker holds the GIL.
void end_with_parent(pid_t parent) {
  std::thread([parent] {
    while (::getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(200));
    ::_exit(EXIT_FAILURE);
  }).detach();
}

}  // namespace

void bind_processes(py::module_& module) {
  py::module_::import("os").attr("register_at_fork")(
      py::arg("before") = py::cpp_function(prepare_fork),
      py::arg("after_in_parent") = py::cpp_function([] { resume_calls(false); }),
      py::arg("after_in_child") = py::cpp_function([] { resume_calls(true); }));
  module.def("end_with_parent", end_with_parent);

  // The caller closes the descriptors that it gets.
  module.def("new_shared_file", [] { return new_shared_file().release(); });
  module.def("write_to_shared_memory", [](const NDArray& array) {
    return result_without_gil([&] { return io::write_to_shared_memory(array); }).release();
  });
  module.def("locate_array", [](const NDArray& array) {
    SharedPlace place = result_without_gil([&] { return io::locate_array(array); });
    return std::pair(place.file.release(), place.offset);
  });
  module.def("map_array", [](int descriptor, int64_t offset, Shape shape, DType dtype) {
    return io::map_array(descriptor, offset, {std::move(shape), dtype});
  });
}

}  // namespace mxrt::python

#include "base/file.h"
#include "bindings.h"

namespace mxrt::python {
namespace {

void translate(std::exception_ptr
                   thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a file's name or contents, which need not be valid UTF-8.
    const py::object message = py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    if (const auto* system = dynamic_cast<const SystemError*>(&error)) {
      const py::object raised = hook("system_error")(system->code(), message);
      return py::set_error(py::type::of(raised), raised);
    }
    py::set_error(hook("ERROR_BY_KIND")[py::int_(static_cast<int>(error.kind()))], message);
  }
}

}  // namespace
}  // namespace mxrt::python

PYBIND11_MODULE(_core, module) {
  using namespace mxrt::python;  // NOLINT(google-build-using-namespace)
  py::register_local_exception_translator(translate);
  bind_arrays(module);
  bind_operators(module);
  bind_autograd(module);
  bind_runtime(module);
  bind_gpu(module);
  bind_symbols(module);
  bind_executors(module);
  bind_files(module);
  bind_sparse(module);
  bind_callbacks(module);
  bind_dlpack(module);
  bind_primitives(module);
  bind_data(module);
  bind_processes(module);
  bind_profiler(module);
  bind_distributed(module);
  bind_kvstore(module);
}

// What is known of the GPUs, and users' own kernels.

#include "bindings.h"
#include "runtime/call/user_kernel.h"

namespace mxrt::python {

void bind_gpu(py::module_& module) {
  using Released = py::call_guard<py::gil_scoped_release>;
  py::class_<Gpu>(module, "Gpu")
      .def_readonly("name", &Gpu::name)
      .def_readonly("capability", &Gpu::capability)
      .def_readonly("bytes", &Gpu::bytes);
  py::class_<Installation>(module, "Installation")
      .def_readonly("driver", &Installation::driver)
      .def_readonly("gpus", &Installation::gpus)
      .def_readonly("major", &Installation::major)
      .def_readonly("extra", &Installation::extra)
      .def_readonly("install_command", &Installation::install_command)
      .def_readonly("problem", &Installation::problem);
  module.def("add_python_paths", [](std::vector<std::string> imports, std::string prefix) {
    gpus().add_python_paths(std::move(imports), std::move(prefix));
  });
  module.def("installation", [] { return gpus().installation(); }, Released());
  module.def(
      "gpu_libraries", [](bool with_optional) { return gpus().libraries(with_optional); },
      Released());
  module.def("gpu_memory_info", [](int id) { return gpus().open(id).memory_info(); }, Released());
  module.def("compiled_kernel_count", [] { return gpus().compilation_count(); });
  module.def("graph_replay_count", [] { return gpus().replay_count(); });

  using Strings = std::vector<std::string>;
  using Sizes = std::array<unsigned, 3>;
  py::class_<UserModule>(module, "UserModule")
      .def(py::init([](std::string source, Strings options, Strings exports) {
        return gpus().compile({std::move(source), std::move(options), std::move(exports)});
      }))
      .def("check_kernel", [](UserModule& self, const std::string& name) { self.kernel(0, name); })
      .def("launch",
           [](UserModule& self, const std::string& name, Context context, Sizes grid, Sizes block,
              int shared_bytes, const std::vector<std::pair<py::object, bool>>& given) {
             std::vector<KernelArgument> arguments;
             for (const auto& [value, written] : given) {
               const NDArray* array = as_array(value);
               arguments.push_back(array != nullptr
                                       ? KernelArgument{array->detached(), written}
                                       : KernelArgument{{}, false, value.cast<std::string>()});
             }
             without_gil([&] {
               run_user_kernel(self, name, context, {grid, block, shared_bytes}, arguments);
             });
           });
}

}  // namespace mxrt::python

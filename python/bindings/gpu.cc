// What is known of the GPUs, and users' own kernels.

#include "backend/cuda/backend.h"
#include "backend/cuda/device.h"
#include "backend/cuda/graphs.h"
#include "backend/cuda/installation.h"
#include "backend/cuda/search_path.h"
#include "bindings.h"
#include "runtime/call/user_kernel.h"

namespace mxrt::python {

void bind_gpu(py::module_& module) {
  using Released = py::call_guard<py::gil_scoped_release>;
  py::class_<cuda::Gpu>(module, "Gpu")
      .def_readonly("name", &cuda::Gpu::name)
      .def_readonly("capability", &cuda::Gpu::capability)
      .def_readonly("bytes", &cuda::Gpu::bytes);
  py::class_<cuda::Installation>(module, "Installation")
      .def_readonly("driver", &cuda::Installation::driver)
      .def_readonly("gpus", &cuda::Installation::gpus)
      .def_readonly("major", &cuda::Installation::major)
      .def_readonly("extra", &cuda::Installation::extra)
      .def_readonly("install_command", &cuda::Installation::install_command)
      .def_readonly("nvrtc", &cuda::Installation::nvrtc)
      .def_readonly("cublas_lt", &cuda::Installation::cublas_lt)
      .def_readonly("cudnn", &cuda::Installation::cudnn)
      .def_readonly("problem", &cuda::Installation::problem);
  module.def("add_python_paths", cuda::add_python_paths);
  module.def("installation", cuda::installation, Released());
  module.def("optional_components", [] {
    return std::vector{cuda::open_optional(cuda::Library::kCusolver),
                       cuda::open_optional(cuda::Library::kCufft),
                       cuda::open_optional(cuda::Library::kNccl)};
  });
  module.def("gpu_memory_info", [](int id) { return cuda::device(id).memory_info(); }, Released());
  module.def("compiled_kernel_count", cuda::compilation_count);
  module.def("graph_replay_count", cuda::replay_count);

  using Strings = std::vector<std::string>;
  using Sizes = std::array<unsigned, 3>;
  py::class_<cuda::UserModule>(module, "UserModule")
      .def(py::init([](std::string source, Strings options, Strings exports) {
        return std::make_unique<cuda::UserModule>(
            cuda::Program{std::move(source), std::move(options), std::move(exports)});
      }))
      .def("check_kernel",
           [](cuda::UserModule& self, const std::string& name) { self.function(0, name); })
      .def("launch", [](cuda::UserModule& self, const std::string& name, Context context,
                        Sizes grid, Sizes block, int shared_bytes,
                        const std::vector<std::pair<py::object, bool>>& given) {
        std::vector<KernelArgument> arguments;
        for (const auto& [value, written] : given) {
          const NDArray* array = as_array(value);
          arguments.push_back(array != nullptr
                                  ? KernelArgument{array->detached(), written}
                                  : KernelArgument{{}, false, value.cast<std::string>()});
        }
        without_gil(
            [&] { run_user_kernel(self, name, context, {grid, block, shared_bytes}, arguments); });
      });
}

}  // namespace mxrt::python

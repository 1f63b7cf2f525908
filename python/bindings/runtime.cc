// Switches, and facts about the machine.

#include "backend/cpu/backend.h"
#include "backend/cpu/tally.h"
#include "base/environment.h"
#include "info/features.h"
#include "interrupt.h"
#include "ops/registry.h"
#include "runtime/call/plan_cache.h"
#include "runtime/call/random.h"
#include "runtime/call/state.h"

namespace mxrt::python {

void bind_runtime(py::module_& module) {
  // Each setter returns the previous setting.
  const auto bind_switch = [&](const std::string& name, bool ThreadState::* member) {
    module.def(("is_" + name).c_str(), [member] { return thread_state().*member; });
    module.def(("set_" + name).c_str(),
               [member](bool value) { return std::exchange(thread_state().*member, value); });
  };
  bind_switch("recording", &ThreadState::recording);
  bind_switch("training", &ThreadState::training);
  bind_switch("numpy_shape", &ThreadState::numpy_shape);
  module.def("is_global_numpy_shape", global_numpy_shape);
  module.def("set_global_numpy_shape", set_global_numpy_shape);

  py::enum_<compiler::Optimization>(module, "Optimization")
      .value("FULL", compiler::Optimization::kFull)
      .value("UNFUSED", compiler::Optimization::kUnfused)
      .value("DECOMPOSED", compiler::Optimization::kDecomposed);
  module.def("set_optimization", [](compiler::Optimization level) {
    return std::exchange(thread_state().optimization, level);
  });

  using Names = std::set<std::string>;
  module.def("set_mixed_precision",
             [](bool bfloat16, Names operators, Names followers, Names norms) {
               set_mixed_precision({bfloat16 ? DType::kBfloat16 : DType::kFloat16,
                                    std::move(operators), std::move(followers), std::move(norms)});
             });
  module.def("cpu_has_bfloat16", cpu::has_bfloat16);

  module.def("environment_flag", environment_flag);
  module.def("seed", [](uint32_t seed, py::handle context) {
    seed_random(seed, context.is_none() ? std::nullopt : std::optional(to_context(context)));
  });
  module.def("random_state", random_state);
  module.def("set_random_state", set_random_state);
  module.def("watch_for_ctrl_c", watch_for_ctrl_c);
  module.def("divert_ctrl_c", divert_ctrl_c);
  module.def("restore_ctrl_c", restore_ctrl_c);
  module.def("raise_known_errors", raise_known_errors);
  module.def("wait_for_all", [] { without_gil(wait_for_all); });
  module.def("empty_cache",
             [](Context context) { without_gil([&] { backend_for(context).empty_cache(); }); });
  module.def("specialization_count", specialization_count);
  module.def("eager_plan_count", [] { return PlanCache::eager().size(); });
  py::class_<Component>(module, "Component")
      .def_readonly("name", &Component::name)
      .def_readonly("version", &Component::version)
      .def_property_readonly("path", [](const Component& found) { return py::bytes(found.path); });
  module.def("features", [] {
    py::dict all;
    for (const Feature& feature : features())
      all[feature.name] = py::cpp_function(feature.is_enabled);
    return all;
  });
  module.def("cpu_libraries", cpu::libraries);
  module.def("instruction_set", cpu::instruction_set);
  module.def("thread_count", cpu::thread_count);
  module.def("kernel_tallies", cpu::tallies);
}

}  // namespace mxrt::python

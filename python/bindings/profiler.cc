#include "runtime/profiler.h"

#include "bindings.h"

namespace mxrt::python {

void bind_profiler(py::module_& module) {
  module.def(
      "profiler_configure", [](const std::string& filename, bool graphs, bool operators,
                               bool memory, bool statistics, bool continuous, double period) {
        profiler::configure({filename, graphs, operators, memory, statistics, continuous, period});
      });
  module.def("profiler_set_running",
             [](bool running) { without_gil([&] { profiler::set_running(running); }); });
  module.def("profiler_set_paused",
             [](bool paused) { without_gil([&] { profiler::set_paused(paused); }); });
  module.def("profiler_dump", profiler::dump);
  module.def("profiler_now", profiler::now);
  module.def("profiler_add_span", profiler::add_span);
  module.def("profiler_add_counter", profiler::add_counter);
  module.def("profiler_add_marker", profiler::add_marker);
  module.def("profiler_set_custom_operator", profiler::set_custom_operator);
  module.def("profiler_statistics", [](bool reset) {
    py::list rows;
    for (const auto& row : profiler::statistics(reset))
      rows.append(
          py::make_tuple(row.category, row.name, row.count, row.total, row.least, row.most));
    return rows;
  });
  module.attr("PROFILER_MEMORY") = profiler::kMemory;
}

}  // namespace mxrt::python

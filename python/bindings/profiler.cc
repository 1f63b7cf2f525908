#include "runtime/profiler/profiler.h"

#include "base/fallbacks.h"
#include "bindings.h"
#include "runtime/profiler/text.h"

namespace mxrt::python {

void bind_profiler(py::module_& module) {
  module.def("profiler_configure", [](const std::map<std::string, std::string>& options) {
    profiler::configure(profiler::parse_options(options));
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
  module.def("profiler_summary", profiler::summary);
  module.def("fallbacks", [] {
    std::vector<std::tuple<std::string, std::string, std::string, int64_t>> all;
    for (const auto& [work, instead, reason, count] : fallbacks())
      all.emplace_back(work, instead, reason, count);
    return all;
  });
}

}  // namespace mxrt::python

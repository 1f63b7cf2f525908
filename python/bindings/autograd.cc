#include "runtime/autograd/autograd.h"

#include "interrupt.h"
#include "runtime/autograd/aliases.h"
#include "runtime/autograd/tape.h"
#include "symbol/recorded_symbol.h"

namespace mxrt::python {

std::vector<NDArray> with_gaps(const OptionalArrays& head_gradients) {
  std::vector<NDArray> arrays;
  for (const auto& head_gradient : head_gradients)
    arrays.push_back(head_gradient.value_or(NDArray()));
  return arrays;
}

void bind_autograd(py::module_& module) {
  module.def("mark_variable",
             [](py::handle variable, const NDArray& gradient, std::string_view request) {
               mark_variable(to_array(variable), gradient, request_named(request));
             });
  module.def("new_gradient_buffer", [](const NDArray& variable) {
    return lazy_zeros(variable.type(), variable.context());
  });
  module.def("gradient_of", [](py::handle array) {
    const auto& node = to_array(array).entry().node;
    return node ? node->gradient : NDArray();
  });
  module.def("is_gradient_fresh", [](py::handle array) {
    const auto& node = to_array(array).entry().node;
    return node && node->fresh;
  });
  module.def("set_gradient_fresh", [](py::handle array, bool fresh) {
    if (const auto& node = to_array(array).entry().node) node->fresh = fresh;
  });
  py::class_<Snapshot>(module, "Snapshot")
      .def(py::init<const NDArray&>())
      .def("get", &Snapshot::get);
  module.def("have_one_storage",
             [](const NDArray& a, const NDArray& b) { return &a.storage() == &b.storage(); });
  module.def("recorded_symbol", recorded_symbol);
  module.def("is_on_tape",
             [](py::handle array) { return is_on_tape(with_recorded_writes(to_array(array))); });
  module.def("backward", [](const std::vector<NDArray>& heads, const OptionalArrays& head_gradients,
                            bool retain_graph, bool training) {
    const StateScope scope;
    thread_state().training = training;
    interruptibly([&] { backward(heads, with_gaps(head_gradients), retain_graph); });
  });
  module.def(
      "gradients", [](const std::vector<NDArray>& heads, const OptionalArrays& head_gradients,
                      const std::vector<NDArray>& variables, bool retain_graph, bool create_graph) {
        std::vector<NDArray> results;
        interruptibly([&] {
          results =
              gradients(heads, with_gaps(head_gradients), variables, retain_graph, create_graph);
        });
        return results;
      });
}

}  // namespace mxrt::python

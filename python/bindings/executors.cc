// The two ways to run a symbol.

#include "interrupt.h"
#include "symbol/executor.h"

namespace mxrt::python {
namespace {

std::vector<GradientRequest> requests_named(const std::vector<std::string>& names) {
  std::vector<GradientRequest> requests;
  for (const std::string& name : names) requests.push_back(request_named(name));
  return requests;
}

/// The arrays are borrowed from the tuples, not copied: a large network passes hundreds.
py::list call(const CachedOp& graph, const py::tuple& inputs, const py::tuple& out) {
  std::vector<const NDArray*> input_arrays;
  input_arrays.reserve(inputs.size());
  for (const py::handle input : inputs) input_arrays.push_back(&to_array(input));
  std::vector<NDArray*> out_arrays;
  for (const py::handle output : out) out_arrays.push_back(&to_array(output));
  CallOptions options{.out = out_arrays};
  if (inputs.empty()) options.context = to_context(hook("current_context")());
  std::vector<NDArray> results;
  const bool for_numpy = std::any_of(inputs.begin(), inputs.end(), is_numpy_array);
  const StateScope scope;
  thread_state().numpy_shape |= for_numpy;
  interruptibly([&] { results = graph.run(input_arrays, options); });
  return from_arrays(std::move(results), for_numpy);
}

/// `show` takes the array's name, the operator's and the array.
template <class Graph>
void set_monitor(Graph& graph, const py::object& show, bool inputs) {
  const auto call = [show = Callback(show)](const auto&... parts) {
    show.call<void>("__call__", parts...);
  };
  graph.set_monitor(show.is_none() ? nullptr
                                   : std::make_shared<Monitor>(
                                         Monitor{call, inputs, std::is_same_v<Graph, Executor>}));
}

}  // namespace

void bind_executors(py::module_& module) {
  py::class_<CachedOp>(module, "CachedOp")
      .def(py::init<const Symbol&, const SymbolAttributes&>())
      .def("call", call)
      .def("set_monitor", set_monitor<CachedOp>)
      .def("plan_count", &CachedOp::plan_count);

  const auto arrays_in = [](std::vector<NDArray> Bindings::* member) {
    return [member](const Bindings& bindings) { return bindings.*member; };
  };
  py::class_<Bindings>(module, "Bindings")
      .def(py::init([](const std::vector<NDArray>& arguments, const OptionalArrays& gradients,
                       const std::vector<std::string>& requests,
                       const std::vector<NDArray>& auxiliary) {
        return Bindings{arguments, with_gaps(gradients), requests_named(requests), auxiliary, {}};
      }))
      .def("arguments", arrays_in(&Bindings::arguments))
      .def("gradients", arrays_in(&Bindings::gradients))
      .def("auxiliary", arrays_in(&Bindings::auxiliary));
  module.def("allocate_bindings",
             [](const Symbol& symbol, Context context, const ShapesByName& shapes,
                const TypesByName& types, const std::map<std::string, StorageType>& storage,
                const Placement& placement, const std::vector<std::string>& requests) {
               return allocate_bindings(symbol, context, {shapes, types, storage, placement},
                                        requests_named(requests));
             });

  py::class_<Executor>(module, "Executor")
      .def(py::init<const Symbol&, Context, Bindings, const Placement&, const Executor*>())
      .def("set_monitor", set_monitor<Executor>)
      .def("outputs", [](const Executor& executor) { return executor.bindings().outputs; })
      .def("forward",
           [](Executor& executor, bool training) {
             bool replaced = false;
             interruptibly([&] { replaced = executor.forward(training); });
             return replaced;
           })
      .def("backward",
           [](Executor& executor, const OptionalArrays& head_gradients, bool training) {
             interruptibly([&] { executor.backward(with_gaps(head_gradients), training); });
           })
      .def("release_forward", &Executor::release_forward)
      .def("describe", &Executor::describe)
      .def("reshaped", &Executor::reshaped);
}

}  // namespace mxrt::python

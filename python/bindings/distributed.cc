#include "bindings.h"
#include "distributed/collectives.h"

namespace mxrt::python {
namespace {

using distributed::Named;
using distributed::Place;

template <class Body>
auto waiting(const Body& body) {
  std::remove_cvref_t<decltype(body())> result{};
  without_gil([&] { result = body(); });
  return result;
}

}  // namespace

void bind_distributed(py::module_& module) {
  py::class_<Place>(module, "Place")
      .def_readonly("rank", &Place::rank)
      .def_readonly("size", &Place::size)
      .def_readonly("local_rank", &Place::local_rank)
      .def_readonly("local_size", &Place::local_size)
      .def_readonly("host", &Place::host)
      .def_readonly("hosts", &Place::hosts);
  py::class_<Named>(module, "Named").def(py::init<NDArray, std::string, std::string>());
  py::enum_<ir::Reducer>(module, "Reducer")
      .value("SUM", ir::Reducer::kSum)
      .value("PRODUCT", ir::Reducer::kProduct)
      .value("MAX", ir::Reducer::kMax)
      .value("MIN", ir::Reducer::kMin);

  module.def("add_mpi_prefix", distributed::add_mpi_prefix);
  module.def("is_launched", distributed::is_launched);
  module.def("join", [] { return waiting(distributed::join); });
  module.def("all_reduce", [](const std::vector<Named>& arrays, const std::vector<NDArray>& results,
                              ir::Reducer reducer) {
    without_gil([&] { distributed::all_reduce(arrays, results, reducer); });
  });
  module.def("broadcast", [](const Named& array, int root) {
    without_gil([&] { distributed::broadcast(array, root); });
  });
  module.def("all_gather", [](const Named& array) {
    return waiting([&] { return distributed::all_gather(array); });
  });
  module.def("all_to_all", [](const Named& array, const Ints& rows) {
    return waiting([&] { return distributed::all_to_all(array, rows); });
  });
  module.def("barrier", [] { without_gil(distributed::barrier); });
}

}  // namespace mxrt::python

#include "bindings.h"
#include "kvstore/store.h"

namespace mxrt::python {

void bind_kvstore(py::module_& module) {
  using kvstore::Key;
  using kvstore::Store;
  py::class_<Store>(module, "Store")
      .def(py::init<std::string>())
      .def("set_compression", &Store::set_compression)
      .def("init", [](Store& store, const Key& key,
                      const NDArray& array) { without_gil([&] { store.init(key, array); }); })
      .def("assign", [](Store& store, const Key& key, const NDArray& array,
                        bool copy) { without_gil([&] { store.assign(key, array, copy); }); })
      .def("reduce",
           [](Store& store, const kvstore::Items& pushed) {
             std::vector<std::tuple<Key, NDArray, NDArray>> rows;
             without_gil([&] {
               for (const auto& [key, sum, stored] : store.reduce(pushed))
                 rows.emplace_back(key, sum, stored);
             });
             return rows;
           })
      .def("push", [](Store& store,
                      const kvstore::Items& pushed) { without_gil([&] { store.push(pushed); }); })
      .def("pull", [](Store& store, const Key& key,
                      const NDArray& target) { without_gil([&] { store.pull(key, target); }); })
      .def("pull_rows",
           [](Store& store, const Key& key, const NDArray& target, const NDArray& rows) {
             without_gil([&] { store.pull_rows(key, target, rows); });
           });
}

}  // namespace mxrt::python

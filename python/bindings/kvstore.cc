#include "bindings.h"
#include "distributed/store.h"

namespace mxrt::python {

void bind_kvstore(py::module_& module) {
  using kvstore::Key;
  using kvstore::Store;
  py::class_<Store>(module, "Store")
      .def(py::init([](const std::string& type) {
        std::unique_ptr<Store> store;
        without_gil([&] { store = std::make_unique<Store>(type); });
        return store;
      }))
      .def_property_readonly("spans_ranks", &Store::spans_ranks)
      .def_property_readonly("place", &Store::place)
      .def("share", [](Store& store, const Key& key,
                       const std::string& label) { without_gil([&] { store.share(key, label); }); })
      .def("all_reduce",
           [](Store& store, const kvstore::Items& pushed, const kvstore::Items& targets) {
             without_gil([&] { store.all_reduce(pushed, targets); });
           })
      .def("set_compression", &Store::set_compression)
      .def("init", [](Store& store, const Key& key,
                      const NDArray& array) { without_gil([&] { store.init(key, array); }); })
      .def("assign", [](Store& store, const Key& key, const NDArray& array,
                        bool copy) { without_gil([&] { store.assign(key, array, copy); }); })
      .def("reduce",
           [](Store& store, const kvstore::Items& pushed, bool in_place) {
             std::vector<std::tuple<Key, NDArray, NDArray>> rows;
             without_gil([&] {
               for (const auto& [key, sum, stored] : store.reduce(pushed, in_place))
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

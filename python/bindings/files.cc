// Paths and names cross as bytes, since neither need be valid UTF-8.

#include "bindings.h"
#include "io/array_list.h"
#include "io/symbol_json.h"

namespace mxrt::python {
namespace {

template <class Load>
py::tuple load_list(const Load& load) {
  io::ArrayList list;
  without_gil([&] { list = load(); });
  py::list names;
  for (const std::string& name : list.names) names.append(py::bytes(name));
  return py::make_tuple(list.arrays, names);
}

py::tuple to_pair(const io::LoadedSymbol& loaded) {
  return py::make_tuple(loaded.symbol, loaded.version);
}

}  // namespace

void bind_files(py::module_& module) {
  module.def("load_arrays", [](const std::string& path) {
    return load_list([&] { return io::load_arrays(path); });
  });
  module.def("load_arrays_from_buffer", [](const py::bytes& buffer) {
    const std::string_view bytes = buffer;
    return load_list([&] { return io::load_arrays_from_buffer(bytes); });
  });
  module.def("save_arrays", [](const std::string& path, const std::vector<NDArray>& arrays,
                               const std::vector<std::string>& names) {
    without_gil([&] { io::save_arrays(path, {arrays, names}); });
  });
  module.def("array_to_record", [](const NDArray& array) {
    std::string record;
    without_gil([&] { record = io::array_to_record(array); });
    return py::bytearray(record);
  });
  module.def("array_from_record", io::array_from_record);

  module.attr("SYMBOL_VERSION") = io::kSymbolVersion;
  module.def("load_symbol", [](const std::string& path) { return to_pair(io::load_symbol(path)); });
  module.def("symbol_from_json",
             [](const std::string& text) { return to_pair(io::symbol_from_json(text)); });
  module.def("save_symbol", io::save_symbol);
  module.def("symbol_to_json", io::symbol_to_json);
}

}  // namespace mxrt::python

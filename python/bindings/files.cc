// Paths and names cross as bytes, since neither need be valid UTF-8.

#include "interrupt.h"
#include "io/array_list.h"
#include "io/symbol_json.h"

namespace mxrt::python {
namespace {

template <class Load>
py::tuple load_list(const Load& load) {
  io::ArrayList list;
  interruptibly([&] { list = load(); });
  py::list names;
  for (const std::string& name : list.names) names.append(py::bytes(name));
  return py::make_tuple(list.arrays, names);
}

py::tuple to_pair(const io::LoadedSymbol& loaded) {
  return py::make_tuple(loaded.symbol, loaded.version);
}

}  // namespace

void bind_files(py::module_& module) {
  module.def("local_path", [](const std::string& name) { return py::bytes(local_path(name)); });
  py::class_<Draft>(module, "Draft")
      .def(py::init<std::string>())
      .def("fileno", &Draft::descriptor)
      .def("discard", &Draft::discard);
  module.def("commit", [](const std::vector<Draft*>& drafts) {
    interruptibly([&] { Draft::commit(drafts); });
  });

  module.def("load_arrays", [](const std::string& path) {
    return load_list([&] { return io::load_arrays(path); });
  });
  module.def("load_arrays_from_buffer", [](const py::bytes& buffer) {
    const std::string_view bytes = buffer;
    return load_list([&] { return io::load_arrays_from_buffer(bytes); });
  });
  module.def("write_arrays", [](Draft& draft, const std::vector<NDArray>& arrays,
                                const std::vector<std::string>& names) {
    without_gil([&] { io::write_arrays(draft, {arrays, names}); });
  });
  module.def("array_to_record", [](const NDArray& array) {
    std::string record;
    without_gil([&] { record = io::array_to_record(array); });
    return py::bytearray(record);
  });
  module.def("array_from_record", io::array_from_record);

  module.def("load_symbol", [](const std::string& path) {
    std::optional<io::LoadedSymbol> loaded;
    interruptibly([&] { loaded = io::load_symbol(path); });
    return to_pair(*loaded);
  });
  module.def("read_symbol_text", [](const std::string& path) {
    return py::bytes(result_without_gil([&] { return io::read_symbol_text(path); }));
  });
  module.def("symbol_from_json",
             [](const std::string& text) { return to_pair(io::symbol_from_json(text)); });
  module.def("write_symbol", io::write_symbol);
  module.def("symbol_to_json", io::symbol_to_json);
}

}  // namespace mxrt::python

#include "bindings.h"
#include "runtime/call/state.h"
#include "symbol/infer.h"
#include "symbol/quantization/quantize.h"

namespace mxrt::python {
namespace {

/// (arguments, outputs, auxiliary states), as lists.
template <class Fact>
py::tuple to_lists(const SymbolIndex& index, const std::vector<Fact>& facts) {
  const Inferred<Fact> inferred(index, facts);
  return py::make_tuple(inferred.arguments, inferred.outputs, inferred.auxiliary);
}

py::tuple infer_shape(const Symbol& symbol, const ShapesByName& given) {
  const SymbolIndex index(symbol);
  const ir::Mode mode{.training = false, .numpy_shape = current_mode().numpy_shape};
  std::vector<ops::PartialShape> shapes = infer_shapes(index, given, mode);
  for (ops::PartialShape& shape : shapes) shape = to_written(shape, mode);
  return to_lists(index, shapes);
}

py::tuple infer_type(const Symbol& symbol, const TypesByName& given) {
  const SymbolIndex index(symbol);
  return to_lists(index, infer_types(index, given));
}

std::optional<std::string> symbol_name(const Symbol& symbol) {
  const SymbolNode* head = symbol.head();
  return head != nullptr ? std::optional(head->name) : std::nullopt;
}

}  // namespace

void bind_symbols(py::module_& module) {
  using Names = std::set<std::string>;
  const auto names_of = [](Symbol::Inputs which) {
    return [which](const Symbol& symbol) { return symbol.input_names(which); };
  };
  py::class_<Symbol>(module, "Symbol")
      .def_static("variable", &Symbol::variable)
      .def_static("compose", &Symbol::compose)
      .def_static("group", &Symbol::group)
      .def("name", symbol_name)
      .def("output_count", [](const Symbol& symbol) { return symbol.outputs().size(); })
      .def("output", &Symbol::output)
      .def("internals", &Symbol::internals)
      .def("children", &Symbol::children)
      .def("output_names", &Symbol::output_names)
      .def("input_names", names_of(Symbol::Inputs::kAll))
      .def("argument_names", names_of(Symbol::Inputs::kArguments))
      .def("auxiliary_names", names_of(Symbol::Inputs::kAuxiliary))
      .def("attribute", &Symbol::attribute)
      .def("attributes", &Symbol::attributes)
      .def("all_attributes", &Symbol::all_attributes)
      .def("annotate", &Symbol::annotate)
      .def("copy", &Symbol::copy)
      .def("substitute", &Symbol::substitute)
      .def_static("next_serial", &SymbolNode::next_serial)
      .def("cut",
           [](const Symbol& symbol, uint64_t first) {
             return symbol.cut([&](const SymbolNode& node) { return node.serial >= first; });
           })
      .def("same_as", [](const Symbol& a, const Symbol& b) { return a.outputs() == b.outputs(); })
      .def("renamed", &Symbol::renamed)
      .def("without_amp_casts", &Symbol::without_amp_casts)
      .def("for_backend", for_backend)
      .def("quantized",
           [](const Symbol& symbol, const Names& layers, const Names& operators,
              const Names& offline, const std::string& dtype, const std::string& mode,
              const std::string& granularity) {
             return quantize_symbol(symbol, {layers, operators, offline, dtype, mode, granularity});
           })
      .def("calibration_names", calibration_names)
      .def("calibrated", calibrate_symbol)
      .def("describe", &Symbol::describe)
      .def("infer_shape", infer_shape)
      .def("infer_type", infer_type);
}

}  // namespace mxrt::python

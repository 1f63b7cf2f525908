// A symbol's operators one by one, and the primitives of each, for whoever translates them.

#include <array>

#include "bindings.h"
#include "compiler/passes.h"
#include "ir/print.h"
#include "symbol/infer.h"

namespace mxrt::python {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace): nearly every name here is from it
using py::literals::operator""_a;

using Typed = std::pair<Shape, DType>;
using Description = std::pair<const char*, py::dict>;

py::dict with_window(const Window& window, py::dict more) {
  more["kernel"] = window.size;
  more["stride"] = window.stride;
  more["dilation"] = window.dilation;
  more["padding"] = window.padding;
  return more;
}

/// A primitive's kind, and its fields by name.
struct Describe {
  using D = Description;
  D operator()(const Input& /*p*/) const { return {"input", {}}; }
  D operator()(const Constant& p) const { return {"constant", py::dict("number"_a = p.number)}; }
  D operator()(const Iota& /*p*/) const { return {"iota", {}}; }
  D operator()(const Random& p) const { return {"random", py::dict("threshold"_a = p.threshold)}; }
  D operator()(const Elementwise& p) const {
    return {"elementwise", py::dict("function"_a = name_of(p))};
  }
  D operator()(const Cast& /*p*/) const { return {"cast", {}}; }
  D operator()(const Reshape& /*p*/) const { return {"reshape", {}}; }
  D operator()(const Transpose& p) const { return {"transpose", py::dict("order"_a = p.order)}; }
  D operator()(const Broadcast& /*p*/) const { return {"broadcast", {}}; }
  D operator()(const Slice& p) const {
    return {"slice", py::dict("start"_a = p.start, "step"_a = p.step)};
  }
  D operator()(const Overwrite& p) const {
    return {"overwrite", py::dict("start"_a = p.start, "step"_a = p.step)};
  }
  D operator()(const Concat& p) const { return {"concat", py::dict("axis"_a = p.axis)}; }
  D operator()(const Reduce& p) const {
    return {"reduce", py::dict("reducer"_a = name_of(p.reducer))};
  }
  D operator()(const ArgReduce& p) const {
    return {"arg_reduce", py::dict("reducer"_a = name_of(p.reducer))};
  }
  D operator()(const ArgSort& p) const {
    return {"arg_sort", py::dict("descending"_a = p.descending)};
  }
  D operator()(const Scan& /*p*/) const { return {"scan", {}}; }
  D operator()(const Gather& /*p*/) const { return {"gather", {}}; }
  D operator()(const Scatter& p) const {
    return {"scatter", py::dict("adds"_a = p.combine == Combine::kAdd)};
  }
  D operator()(const MatMul& /*p*/) const { return {"matmul", {}}; }
  D operator()(const Convolution& p) const {
    return {"convolution", with_window(p.window, py::dict("groups"_a = p.groups))};
  }
  D operator()(const ConvolutionDataGradient& p) const {
    return {"transposed_convolution", with_window(p.window, py::dict("groups"_a = p.groups))};
  }
  D operator()(const Pool& p) const {
    return {"pool", with_window(p.window, py::dict("reducer"_a = name_of(p.reducer)))};
  }
  D operator()(const OneOf<CustomGradient, Mark> auto& /*p*/) const { return {"identity", {}}; }
  template <class Other>
  D operator()(const Other& /*p*/) const {
    return {"opaque", {}};
  }
};

bool is_described(const Node& node, const Values& /*operands*/) {
  return !is<ConvolutionWeightGradient, PoolGradient, Recurrence, RecurrenceGradient, Attention,
             AttentionGradient>(node.primitive);
}

/// Lowers a symbol's operators for inference, each by itself.
class Lowerer {
 public:
  Lowerer(const Symbol& symbol, bool numpy_shape)
      : index_(symbol), mode_{.training = false, .numpy_shape = numpy_shape} {}

  /// Each node's name, operator, attributes, input entries, own entries, and whether it is
  /// a procedure. A variable has no operator.
  py::list nodes() const {
    py::list listed;
    for (size_t position = 0; position < index_.nodes().size(); ++position) {
      const SymbolNode& node = *index_.nodes()[position];
      const auto first = static_cast<int64_t>(index_.first_entry(position));
      const Ints own = axis_range(first, first + static_cast<int64_t>(node.output_count()));
      if (node.is_variable()) {
        listed.append(py::make_tuple(node.name, py::none(), py::dict(), py::list(), own, false));
        continue;
      }
      const ops::Instance& instance = node.op->instance;
      std::map<std::string, std::string> attributes;
      for (const ops::Setting& setting : instance.settings())
        attributes[setting.name] = setting.spell(instance.arguments());
      std::vector<size_t> inputs;
      for (const SymbolEntry& input : node.inputs) inputs.push_back(index_.entry(input));
      listed.append(py::make_tuple(node.name, instance.definition().name, attributes, inputs, own,
                                   instance.dispatch() == Dispatch::kProcedure));
    }
    return listed;
  }

  std::vector<size_t> outputs() const {
    std::vector<size_t> entries;
    for (const SymbolEntry& output : index_.symbol().outputs())
      entries.push_back(index_.entry(output));
    return entries;
  }

  /// Of every entry, with -1 for an unknown size.
  std::vector<ops::PartialShape> shapes(const ShapesByName& given) const {
    return infer_shapes(index_, given, mode_);
  }

  /// A node's primitives as (kind, fields, operands, shape, dtype), which of them are its outputs,
  /// and whether it writes to an input. `shape` is what was inferred for its first output.
  py::tuple lower(size_t position, const std::vector<Typed>& inputs,
                  const ops::PartialShape& shape) const {
    const SymbolNode& node = *index_.nodes().at(position);
    Graph built;
    Values operands;
    for (const auto& [sizes, dtype] : inputs) operands.push_back(built.add_input({sizes, dtype}));
    Call call(built, operands, mode_);
    const Values outputs = has_open_shape(node, mode_)
                               ? with_shape(node, shape, mode_).instance.build(call)
                               : node.op->instance.build(call);
    for (const Value output : outputs) built.add_output(output);
    compiler::decompose_unless(built, is_described);
    const Graph graph = rewrite(built, [](const Copier& to, int id) { return to.copy(id); });
    py::list primitives;
    for (int id = 0; id < graph.size(); ++id) {
      const Node& primitive = graph[id];
      const auto [kind, fields] = std::visit(Describe(), primitive.primitive);
      primitives.append(py::make_tuple(kind, fields, primitive.operands, primitive.type.shape,
                                       primitive.type.dtype));
    }
    return py::make_tuple(primitives, graph.outputs(), !call.updates().empty());
  }

 private:
  SymbolIndex index_;
  Mode mode_;
};

}  // namespace

void bind_primitives(py::module_& module) {
  py::class_<Lowerer>(module, "Lowerer")
      .def(py::init<const Symbol&, bool>())
      .def("nodes", &Lowerer::nodes)
      .def("outputs", &Lowerer::outputs)
      .def("shapes", &Lowerer::shapes)
      .def("lower", &Lowerer::lower);
}

}  // namespace mxrt::python

// Python code that the library calls: gradient rules, and the operator Custom.

#include "bindings.h"
#include "runtime/procedures/custom.h"
#include "symbol/symbol.h"

namespace mxrt::python {
namespace {

class PythonBehaviour final : public CustomBehaviour {
 public:
  /// mxnet/operator/bridge.py has the other side.
  explicit PythonBehaviour(const py::object& bridge) : bridge_(bridge) {
    arguments = bridge.attr("arguments").cast<std::vector<std::string>>();
    auxiliary = bridge.attr("auxiliary").cast<std::vector<std::string>>();
    outputs = bridge.attr("outputs").cast<std::vector<std::string>>();
  }

  void complete_shapes(ops::PartialShapes& shapes) const override {
    using Shapes = std::vector<ops::PartialShape>;
    const auto [inputs, results] = bridge_.call<std::pair<Shapes, Shapes>>("shapes", shapes.inputs);
    for (size_t i = 0; i < inputs.size(); ++i) ops::merge(shapes.inputs.at(i), inputs[i]);
    for (size_t i = 0; i < results.size(); ++i) ops::merge(shapes.outputs.at(i), results[i]);
  }
  void complete_types(ops::PartialTypes& types) const override {
    using Types = std::vector<std::optional<DType>>;
    std::tie(types.inputs, types.outputs) =
        bridge_.call<std::pair<Types, Types>>("dtypes", types.inputs);
  }
  sparse::StorageTypes storage_types(const sparse::StorageTypes& inputs) const override {
    return bridge_.call<sparse::StorageTypes>("stypes", inputs);
  }
  std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const override {
    return bridge_.call<std::vector<NDArray>>("run", inputs, context);
  }

 private:
  Callback bridge_;
};

}  // namespace

void bind_callbacks(py::module_& module) {
  register_custom("", [](const SymbolAttributes& attributes) {
    const InPython scope;
    return std::make_shared<PythonBehaviour>(hook("custom_bridge")(attributes));
  });
  module.def("record_rule", [](std::string name, const std::vector<NDArray>& inputs,
                               std::vector<NDArray> outputs, const py::object& rule) {
    for (NDArray& output : outputs) output = output.detached();
    const auto differentiate = [rule = Callback(rule), state = thread_state()](
                                   const std::vector<NDArray>& head_gradients) {
      thread_state().numpy_shape = state.numpy_shape;
      thread_state().training = state.training;
      return with_gaps(rule.call<OptionalArrays>("__call__", head_gradients));
    };
    record_rule(std::move(name), pointers_to(inputs), outputs, isolated(differentiate));
    return outputs;
  });
}

}  // namespace mxrt::python

// The one way in which Python calls every operator.

#include <algorithm>

#include "base/inline_vector.h"
#include "bindings.h"
#include "ops/registry.h"
#include "runtime/call/invoke.h"

namespace mxrt::python {
namespace {

/// Sorts Python's arguments into inputs, attributes and options, by MXNet's calling convention.
class PythonCall {
 public:
  PythonCall(const ops::Definition& definition, py::handle arguments, py::handle keywords)
      : definition_(&definition) {
    const Py_ssize_t count = PyTuple_GET_SIZE(arguments.ptr());
    for (Py_ssize_t i = 0; i < count; ++i) add_positional(i, PyTuple_GET_ITEM(arguments.ptr(), i));
    if (!keywords.is_none()) {
      for (const auto [name, value] : py::reinterpret_borrow<py::dict>(keywords))
        add_named(name.cast<std::string_view>(), value);
    }
    erase(inputs_, nullptr);
    if (inputs_.empty()) complete_creation();
  }

  /// For a function of mx.np: only inputs come by position, and None leaves an argument out.
  PythonCall(const ops::Definition& definition, std::span<PyObject* const> inputs, PyObject* names)
      : definition_(&definition), for_numpy_(true) {
    for (PyObject* input : inputs) {
      if (input != Py_None) inputs_.push_back(as_array(input));
    }
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      PyObject* value = inputs.data()[inputs.size() + i];
      if (value == Py_None) continue;
      add_option(py::handle(PyTuple_GET_ITEM(names, i)).cast<std::string_view>(), value);
    }
    if (inputs_.empty()) complete_creation();
  }

  ops::Instance instance() const {
    return {*definition_, attributes_, std::ssize(inputs_), ops::Scalars::kArguments};
  }

  py::object run() {
    const StateScope scope;
    thread_state().numpy_shape |= for_numpy_;
    const ops::Instance function = instance();
    std::vector<NDArray> results;
    int64_t bytes = 0;
    for (const NDArray* input : inputs_) bytes += input->bytes();
    constexpr int64_t kTiny = 16384;  // releasing the GIL would cost more than the work
    if (!inputs_.empty() && bytes <= kTiny) {
      results = invoke(function, inputs_, {.out = out_, .context = context_});
    } else {
      without_gil([&] { results = invoke(function, inputs_, {.out = out_, .context = context_}); });
    }
    if (out_object_) return py::reinterpret_borrow<py::object>(out_object_);
    if (results.size() == 1) return from_array(std::move(results[0]), for_numpy_);
    return from_arrays(std::move(results), for_numpy_);
  }

  py::object view(int64_t offset) const {
    const StateScope scope;
    thread_state().numpy_shape |= for_numpy_;
    return from_array(invoke_as_view(instance(), *inputs_.at(0), offset), for_numpy_);
  }

 private:
  void add_positional(size_t position, py::handle value) {
    if (definition_->variadic || position < definition_->inputs.size()) {
      set_input(position, value);
      return;
    }
    position -= definition_->inputs.size();
    const auto& attributes = definition_->attributes;
    if (position > attributes.size() + 1)
      fail_as(ErrorKind::kType, definition_->name, ": too many positional arguments");
    if (position < attributes.size()) {
      add_named(attributes[position].name, value);
    } else if (position == attributes.size()) {
      add_named("out", value);
    }
  }

  void add_named(std::string_view name, py::handle value) {
    const auto& names = definition_->inputs;
    if (const auto input = std::find(names.begin(), names.end(), name); input != names.end()) {
      set_input(input - names.begin(), value);
    } else {
      add_option(name, value);
    }
  }

  void add_option(std::string_view name, py::handle value) {
    if (name == "out") {
      set_out(value);
    } else if (name == "ctx") {
      if (!value.is_none()) context_ = to_context(hook("as_context")(value));
    } else if (name != "name") {
      if (has_attribute(name))
        fail_as(ErrorKind::kType, definition_->name, ": '", name, "' is given twice");
      attributes_.emplace_back(name, to_attribute(value));
    }
  }

  void set_input(size_t position, py::handle value) {
    if (value.is_none()) return;
    const auto describe = [&] {
      return definition_->variadic ? to_text(position) : "'" + definition_->inputs[position] + "'";
    };
    const NDArray* array = as_array(value);
    if (array == nullptr) {
      // 1.9.1 checks this with an assert statement, and callers catch that.
      const std::string message =
          join_text(definition_->name, ": input ", describe(), " must be an NDArray, but got ",
                    Py_TYPE(value.ptr())->tp_name, ". Convert it with mx.nd.array.");
      py::set_error(PyExc_AssertionError, message.c_str());
      throw py::error_already_set();
    }
    if (inputs_.size() <= position) inputs_.resize(position + 1);
    if (inputs_[position] != nullptr)
      fail_as(ErrorKind::kType, definition_->name, ": input ", describe(), " is given twice");
    inputs_[position] = array;
    for_numpy_ = for_numpy_ || is_numpy_array(value);
  }

  void set_out(py::handle value) {
    if (value.is_none()) return;
    out_object_ = value;
    if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
      for (const py::handle item : value) out_.push_back(&to_array(item));
    } else {
      out_.push_back(&to_array(value));
    }
  }

  bool has_attribute(std::string_view name) const {
    return std::any_of(attributes_.begin(), attributes_.end(),
                       [&](const auto& entry) { return entry.first == name; });
  }

  /// An operator without inputs takes what it was not told from `out` or the current context.
  void complete_creation() {
    if (out_.empty()) {
      if (!context_) context_ = to_context(hook("current_context")());
      return;
    }
    take_type_from(*out_[0], *definition_, attributes_);
  }

  const ops::Definition* definition_;
  InlineVector<const NDArray*> inputs_;
  InlineVector<NDArray*> out_;
  ops::Attributes attributes_;
  std::optional<Context> context_;
  py::handle out_object_;
  bool for_numpy_ = false;
};

const ops::Definition& to_definition(PyObject* handle) {
  const void* pointer = PyCapsule_GetPointer(handle, nullptr);
  if (pointer == nullptr) throw py::error_already_set();
  return *static_cast<const ops::Definition*>(pointer);
}

/// call(arguments: tuple, keywords: dict | None), bound to a definition. It bypasses pybind11's
/// dispatcher, which would add a fifth to a small operation.
PyObject* call_operator(PyObject* definition, PyObject* const* arguments, Py_ssize_t count) {
  try {
    if (count != 2 || !PyTuple_Check(arguments[0]) ||
        (arguments[1] != Py_None && !PyDict_Check(arguments[1]))) {
      fail_as(ErrorKind::kType, "call takes a tuple, and a dict or None");
    }
    return PythonCall(to_definition(definition), arguments[0], arguments[1]).run().release().ptr();
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

/// Whether what mx.np makes from nothing is a symbol.
thread_local bool symbolic = false;

/// function(*inputs, **attributes), bound to a definition. Python deals with all but arrays.
PyObject* call_for_numpy(PyObject* handle, PyObject* const* arguments, Py_ssize_t count,
                         PyObject* names) {
  try {
    const std::span inputs(arguments, count);
    const auto absent = std::ranges::count(inputs, Py_None);
    if (absent + std::ranges::count_if(inputs, as_array) == count && (absent < count || !symbolic))
      return PythonCall(to_definition(handle), inputs, names).run().release().ptr();
    py::list given;
    py::dict settings;
    for (const py::handle input : inputs) given.append(input);
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i)
      settings[py::handle(PyTuple_GET_ITEM(names, i))] = py::handle(arguments[count + i]);
    return hook("call_with_others")(to_definition(handle).name, given, settings).release().ptr();
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

py::object make_numpy_function(const ops::Definition& definition) {
  static PyMethodDef method{
      "function", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_for_numpy)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  return py::reinterpret_steal<py::object>(
      PyCFunction_New(&method, py::capsule(&definition).ptr()));
}

py::object make_caller(const ops::Definition& definition) {
  static PyMethodDef method{
      "call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_operator)),
      METH_FASTCALL, nullptr};
  return py::reinterpret_steal<py::object>(
      PyCFunction_New(&method, py::capsule(&definition).ptr()));
}

}  // namespace

void bind_operators(py::module_& module) {
  py::class_<ops::AttributeInfo>(module, "AttributeInfo")
      .def_readonly("name", &ops::AttributeInfo::name)
      .def_readonly("type", &ops::AttributeInfo::type)
      .def_readonly("default", &ops::AttributeInfo::default_value)
      .def_readonly("choices", &ops::AttributeInfo::choices)
      .def_readonly("doc", &ops::AttributeInfo::doc);
  py::class_<ops::Definition>(module, "Operator")
      .def_readonly("name", &ops::Definition::name)
      .def_readonly("aliases", &ops::Definition::aliases)
      .def_readonly("doc", &ops::Definition::doc)
      .def_readonly("inputs", &ops::Definition::inputs)
      .def_readonly("variadic", &ops::Definition::variadic)
      .def_readonly("input_count_attribute", &ops::Definition::input_count_attribute)
      .def_readonly("attributes", &ops::Definition::attributes)
      .def_property_readonly("call", make_caller)
      .def_property_readonly("numpy_function", make_numpy_function)
      .def("view", [](const ops::Definition& definition, py::handle input, int64_t offset,
                      const py::dict& keywords) {
        return PythonCall(definition, py::make_tuple(input), keywords).view(offset);
      });
  module.def("set_symbolic", [](bool value) { return std::exchange(symbolic, value); });
  module.def("all_operators", ops::all_operators, py::return_value_policy::reference);
  module.def("find_operator", ops::find_operator, py::return_value_policy::reference);
}

}  // namespace mxrt::python

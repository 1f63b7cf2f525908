// Contexts, dtypes and attributes, from Python and back.

#include <array>

#include "bindings.h"

namespace mxrt::python {
namespace {

std::optional<int64_t> as_integer(py::handle object) {
  if (PyIndex_Check(object.ptr()) == 0 || PySequence_Check(object.ptr()) != 0) return std::nullopt;
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return std::nullopt;
  }
  return overflow == 0 ? std::optional(number) : std::nullopt;
}

std::optional<ops::Attribute> from_sequence(py::handle sequence) {
  ops::OptionalInts wholes;
  std::vector<double> reals;
  size_t count = 0;
  for (const py::handle item : sequence) {
    ++count;
    if (item.is_none()) wholes.emplace_back();
    if (PyFloat_Check(item.ptr())) reals.push_back(PyFloat_AS_DOUBLE(item.ptr()));
    if (const auto whole = as_integer(item)) {
      wholes.push_back(whole);
      reals.push_back(static_cast<double>(*whole));
    }
  }
  if (wholes.size() == count) return wholes;
  if (reals.size() == count) return reals;
  return std::nullopt;
}

}  // namespace

py::object hook(const char* name) {
  static const py::handle kHooks = py::module_::import("mxnet._hooks").release();
  return kHooks.attr(name);
}

Context to_context(py::handle object) {
  if (!py::hasattr(object, "device_typeid")) {
    fail_as(ErrorKind::kType, "expected a Context such as mx.cpu(), but got ",
            py::repr(object).cast<std::string>());
  }
  const Context context = make_context(object.attr("device_typeid").cast<int64_t>(),
                                       object.attr("device_id").cast<int64_t>());
  if (context.type == DeviceType::kCpuShared) hook("prepare_sharing")();
  return context;
}

py::object from_context(Context context) {
  return hook("make_context")(static_cast<int>(context.type), context.id);
}

DType to_dtype(py::handle object) {
  return dtype_from_flag(hook("dtype_flag")(object).cast<int64_t>());
}

py::object from_dtype(DType dtype) {
  static const py::handle kByFlag = hook("DTYPE_BY_FLAG").release();
  return kByFlag[py::int_(static_cast<int>(dtype))];
}

ops::Attribute to_attribute(py::handle object) {
  if (object.is_none()) return {};
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyUnicode_Check(object.ptr())) return object.cast<std::string>();
  if (PyTuple_Check(object.ptr()) || PyList_Check(object.ptr())) {
    if (auto items = from_sequence(object)) return *std::move(items);
  } else if (const auto whole = as_integer(object)) {
    return *whole;
  }
  return hook("attribute_text")(object).cast<std::string>();
}

}  // namespace mxrt::python

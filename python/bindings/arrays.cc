// The base class of NDArray. It is a plain CPython type, because making a pybind11 instance would
// cost as much as the rest of a small operation.

#include <pybind11/numpy.h>

#include <array>

#include "bindings.h"
#include "runtime/call/invoke.h"

namespace mxrt::python {
namespace {

struct ArrayObject {
  PyObject base;
  NDArray array;
};

PyTypeObject* array_type = nullptr;
/// By storage type.
std::array<PyTypeObject*, 3> result_types{};

PyTypeObject* numpy_type = nullptr;

NDArray& contents(PyObject* object) { return reinterpret_cast<ArrayObject*>(object)->array; }

PyObject* wrap(PyTypeObject* type, NDArray array) {
  PyObject* object = type->tp_alloc(type, 0);
  if (object != nullptr) std::construct_at(&contents(object), std::move(array));
  return object;
}

/// NDArray(other) shares the other's memory and its place on the tape. NDArray(None) is the
/// placeholder that unpickling fills.
PyObject* construct(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  PyObject* other = PyTuple_GET_SIZE(arguments) > 0 ? PyTuple_GET_ITEM(arguments, 0) : nullptr;
  if (other == nullptr && keywords != nullptr) other = PyDict_GetItemString(keywords, "handle");
  if (other == Py_None) return wrap(type, NDArray(TensorType{{0}}, Context()));
  if (other != nullptr && as_array(other) != nullptr) return wrap(type, contents(other));
  try {
    return wrap(type,
                to_array(hook("array_behind")(py::handle(other != nullptr ? other : Py_None))));
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

void destroy(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  std::destroy_at(&contents(object));
  type->tp_free(object);
  Py_DECREF(type);
}

PyObject* get_shape(PyObject* object, void* /*closure*/) {
  const Shape& shape = contents(object).shape();
  PyObject* tuple = PyTuple_New(std::ssize(shape));
  for (Py_ssize_t axis = 0; tuple != nullptr && axis < std::ssize(shape); ++axis) {
    PyTuple_SET_ITEM(tuple, axis, PyLong_FromLongLong(shape[axis]));
  }
  return tuple;
}

py::object make_array_type() {
  static std::array<PyGetSetDef, 2> properties{
      {{"shape", get_shape, nullptr, "The size of each axis.", nullptr}, {}}};
  std::array<PyType_Slot, 4> slots{{{Py_tp_new, reinterpret_cast<void*>(construct)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                                    {Py_tp_getset, properties.data()},
                                    {0, nullptr}}};
  PyType_Spec spec{"mxnet._core.Array", sizeof(ArrayObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw py::error_already_set();
  array_type = reinterpret_cast<PyTypeObject*>(type);
  result_types.fill(array_type);
  return py::reinterpret_borrow<py::object>(type);
}

void check_buffer(const NDArray& array, const py::array& buffer) {
  require((buffer.flags() & py::array::c_style) != 0 && buffer.nbytes() == array.bytes(),
          "the NumPy array must be contiguous and hold ", array.bytes(), " bytes");
}

}  // namespace

NDArray* as_array(py::handle object) {
  const bool matches = Py_TYPE(object.ptr()) == result_types[0] ||
                       Py_TYPE(object.ptr()) == numpy_type ||
                       PyObject_TypeCheck(object.ptr(), array_type);
  return matches ? &contents(object.ptr()) : nullptr;
}

NDArray& to_array(py::handle object) {
  NDArray* array = as_array(object);
  if (array == nullptr)
    fail_as(ErrorKind::kType, "expected an NDArray, but got ", Py_TYPE(object.ptr())->tp_name);
  return *array;
}

bool is_numpy_array(py::handle object) {
  return Py_TYPE(object.ptr()) != result_types[0] && numpy_type != nullptr &&
         PyObject_TypeCheck(object.ptr(), numpy_type);
}

py::list from_arrays(std::vector<NDArray> arrays, bool for_numpy) {
  py::list all;
  for (NDArray& array : arrays) all.append(from_array(std::move(array), for_numpy));
  return all;
}

py::object from_array(NDArray array, bool for_numpy) {
  PyTypeObject* type = result_types[static_cast<size_t>(array.storage_type())];
  if (for_numpy && !array.is_sparse()) type = numpy_type;
  PyObject* object = wrap(type, std::move(array));
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

void bind_arrays(py::module_& module) {
  module.attr("Array") = make_array_type();
  module.def("set_array_class", [](StorageType storage, py::type type) {
    auto* chosen = reinterpret_cast<PyTypeObject*>(type.release().ptr());
    require(PyType_IsSubtype(chosen, array_type) != 0, "the array class must derive from Array");
    result_types[static_cast<size_t>(storage)] = chosen;
  });
  module.def("set_numpy_class", [](py::type type) {
    auto* chosen = reinterpret_cast<PyTypeObject*>(type.release().ptr());
    require(PyType_IsSubtype(chosen, array_type) != 0, "the array class must derive from Array");
    numpy_type = chosen;
  });
  module.def("as_numpy", [](py::handle array) { return from_array(to_array(array), true); });
  module.def("is_numpy_array", is_numpy_array);
  // A handle of the C ABI is the address of an NDArray, which `new` made unless Python owns it.
  module.def("address_of",
             [](py::handle array) { return reinterpret_cast<uintptr_t>(&to_array(array)); });
  module.def("adopt_handle", [](uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ctypes gives no pointers
    const std::unique_ptr<NDArray> array(reinterpret_cast<NDArray*>(address));
    require(bool(*array), "the handle holds no array yet");
    return from_array(*array);
  });
  module.def("empty", [](Shape shape, DType dtype, Context context) {
    return NDArray({std::move(shape), dtype}, context);
  });
  module.def("dtype_of", [](py::handle array) { return to_array(array).dtype(); });
  module.def("context_of", [](py::handle array) { return to_array(array).context(); });
  module.def("view", [](py::handle array, int64_t offset, Shape shape) {
    return from_array(to_array(array).view(offset, std::move(shape)), is_numpy_array(array));
  });
  module.def("detach", [](py::handle array) {
    return from_array(to_array(array).detached(), is_numpy_array(array));
  });
  module.def("assign_handle",
             [](py::handle array, const NDArray& other) { to_array(array) = other; });
  module.def("wait_to_read",
             [](const NDArray& array) { without_gil([&] { array.wait_to_read(); }); });
  module.def("copy_to", [](const NDArray& source, Context context) {
    NDArray copy;
    without_gil([&] { copy = copy_to(source, context); });
    return copy;
  });
  module.def("copy_into", [](py::handle array, const NDArray& source) {
    NDArray target = to_array(array);
    without_gil([&] { copy_into(target, source); });
    to_array(array).set_entry(target.entry());
    to_array(array).set_last_write_seen(target.last_write_seen());
  });
  module.def("copy_to_numpy", [](const NDArray& array, py::array& buffer) {
    check_buffer(array, buffer);
    void* to = buffer.mutable_data();
    without_gil([&] { array.copy_to_host(to); });
  });
  module.def("copy_from_numpy", [](const NDArray& array, const py::array& buffer) {
    check_buffer(array, buffer);
    const void* from = buffer.data();
    without_gil([&] { array.copy_from_host(from); });
  });
}

}  // namespace mxrt::python

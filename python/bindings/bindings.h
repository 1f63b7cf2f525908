#pragma once

// What the files of the extension module share.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/calls.h"
#include "ops/attribute.h"
#include "runtime/autograd/tape.h"
#include "runtime/sparse/pattern.h"

template <class T, size_t kInline>
struct pybind11::detail::type_caster<mxrt::InlineVector<T, kInline>>
    : list_caster<mxrt::InlineVector<T, kInline>, T> {};

namespace mxrt::python {

namespace py = pybind11;

// Each adds one area to the module.
void bind_arrays(py::module_& module);
void bind_operators(py::module_& module);
void bind_autograd(py::module_& module);
void bind_runtime(py::module_& module);
void bind_gpu(py::module_& module);
void bind_symbols(py::module_& module);
void bind_executors(py::module_& module);
void bind_files(py::module_& module);
void bind_sparse(py::module_& module);
void bind_callbacks(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_primitives(py::module_& module);
void bind_data(py::module_& module);
void bind_processes(py::module_& module);
void bind_profiler(py::module_& module);
void bind_distributed(py::module_& module);
void bind_kvstore(py::module_& module);

/// The array inside a Python NDArray, or null for any other object.
NDArray* as_array(py::handle object);
/// Throws TypeError for any other object.
NDArray& to_array(py::handle object);
/// With `for_numpy`, a dense array gets the class of mx.np.
py::object from_array(NDArray array, bool for_numpy = false);
py::list from_arrays(std::vector<NDArray> arrays, bool for_numpy);
/// Whether it is an array of mx.np. What is computed from one is another, in NumPy-shape mode.
bool is_numpy_array(py::handle object);

Context to_context(py::handle object);
py::object from_context(Context context);
/// Takes whatever numpy.dtype does.
DType to_dtype(py::handle object);
py::object from_dtype(DType dtype);
ops::Attribute to_attribute(py::handle object);

using OptionalArrays = std::vector<std::optional<NDArray>>;
/// Puts an empty handle in the place of each None.
std::vector<NDArray> with_gaps(const OptionalArrays& seeds);

/// A function or class of the Python package that the bindings call back. See mxnet/_hooks.py.
py::object hook(const char* name);

/// Runs `body` with the GIL released. No destructor takes it back, since at interpreter exit that
/// ends the thread by unwinding.
template <class Body>
void without_gil(const Body& body) {
  PyThreadState* const thread = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    const CallScope inside(true);
    body();
  } catch (...) {
    error = std::current_exception();
  }
  PyEval_RestoreThread(thread);
  if (error) std::rethrow_exception(error);
}

template <class Body>
auto result_without_gil(const Body& body) {
  std::optional<decltype(body())> result;
  without_gil([&] { result.emplace(body()); });
  return *std::move(result);
}

/// Holds the GIL for a call of the user's code, for which no fork should have to wait.
class InPython {
  // A thread that has the GIL already could not wait to step in again, so it stays where it is.
  CallScope outside_{PyGILState_Check() != 0 && is_inside_call()};
  py::gil_scoped_acquire gil_;
};

/// A Python object that the library may keep, copy and call without holding the GIL.
class Callback {
 public:
  explicit Callback(py::object object)
      : object_(object.release().ptr(), [](PyObject* held) {
          if (Py_IsInitialized() == 0) return;
          const py::gil_scoped_acquire gil;
          Py_DECREF(held);
        }) {}

  template <class Result, class... Arguments>
  Result call(const char* method, const Arguments&... arguments) const {
    const InPython scope;
    return py::handle(object_.get()).attr(method)(arguments...).template cast<Result>();
  }

 private:
  std::shared_ptr<PyObject> object_;
};

}  // namespace mxrt::python

namespace pybind11::detail {

template <>
struct type_caster<mxrt::NDArray> {
  PYBIND11_TYPE_CASTER(mxrt::NDArray, const_name("NDArray"));
  bool load(handle object, bool /*convert*/) {
    const mxrt::NDArray* array = mxrt::python::as_array(object);
    if (array != nullptr) value = *array;
    return array != nullptr;
  }
  static handle cast(mxrt::NDArray array, return_value_policy /*policy*/, handle /*parent*/) {
    return array ? mxrt::python::from_array(std::move(array)).release() : none().release();
  }
};

template <>
struct type_caster<mxrt::Context> {
  PYBIND11_TYPE_CASTER(mxrt::Context, const_name("Context"));
  bool load(handle object, bool /*convert*/) {
    value = mxrt::python::to_context(object);
    return true;
  }
  static handle cast(mxrt::Context context, return_value_policy /*policy*/, handle /*parent*/) {
    return mxrt::python::from_context(context).release();
  }
};

template <>
struct type_caster<mxrt::DType> {
  PYBIND11_TYPE_CASTER(mxrt::DType, const_name("dtype"));
  bool load(handle object, bool /*convert*/) {
    value = mxrt::python::to_dtype(object);
    return true;
  }
  static handle cast(mxrt::DType dtype, return_value_policy /*policy*/, handle /*parent*/) {
    return mxrt::python::from_dtype(dtype).release();
  }
};

template <>
struct type_caster<mxrt::StorageType> {
  PYBIND11_TYPE_CASTER(mxrt::StorageType, const_name("str"));
  bool load(handle object, bool /*convert*/) {
    value = mxrt::sparse::storage_named(std::string(str(object)));
    return true;
  }
  static handle cast(mxrt::StorageType storage, return_value_policy /*policy*/, handle /*parent*/) {
    return str(mxrt::sparse::name_of(storage)).release();
  }
};

}  // namespace pybind11::detail

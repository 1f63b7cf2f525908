// DLPack's tensors, in the capsules that Python libraries pass.

#include "io/dlpack.h"

#include "backend/registry.h"
#include "bindings.h"

namespace mxrt::python {
namespace {

using io::ManagedTensor;
using io::VersionedTensor;

template <class Managed>
constexpr bool kVersioned = std::is_same_v<Managed, VersionedTensor>;
template <class Managed>
constexpr const char* kFresh = kVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsed = kVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

/// Null for one of the other form, and once it has been taken.
template <class Managed>
Managed* tensor_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFresh<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kFresh<Managed>));
}

template <class Managed>
py::capsule wrap(Managed* tensor) {
  const auto unless_taken = [](PyObject* capsule) {
    if (auto* left = tensor_in<Managed>(capsule)) left->release();
  };
  return py::reinterpret_steal<py::capsule>(PyCapsule_New(tensor, kFresh<Managed>, unless_taken));
}

py::capsule to_capsule(const NDArray& array) {
  ManagedTensor* tensor = nullptr;
  without_gil([&] { tensor = io::to_dlpack(array); });
  return wrap(tensor);
}

py::capsule to_versioned_capsule(const NDArray& array, bool copied) {
  VersionedTensor* tensor = nullptr;
  without_gil(
      [&] { tensor = io::to_versioned_dlpack(array, copied ? VersionedTensor::kCopied : 0); });
  return wrap(tensor);
}

template <class Managed>
NDArray take(py::handle capsule, Managed& tensor) {
  NDArray array = io::from_dlpack(tensor);
  PyCapsule_SetName(capsule.ptr(), kUsed<Managed>);
  return array;
}

/// The array, and whether its memory must not be written.
std::pair<NDArray, bool> from_capsule(py::handle capsule) {
  if (auto* tensor = tensor_in<ManagedTensor>(capsule.ptr()))
    return {take(capsule, *tensor), false};
  auto* tensor = tensor_in<VersionedTensor>(capsule.ptr());
  if (tensor == nullptr) {
    fail_as(ErrorKind::kValue,
            "from_dlpack takes an array with __dlpack__, or a DLPack capsule, and each capsule "
            "only once");
  }
  const bool read_only = (tensor->flags & VersionedTensor::kReadOnly) != 0;
  return {take(capsule, *tensor), read_only};
}

}  // namespace

void bind_dlpack(py::module_& module) {
  module.def("to_dlpack", to_capsule);
  module.def("to_versioned_dlpack", to_versioned_capsule);
  module.def("from_dlpack", from_capsule);
  module.def("dlpack_device",
             [](py::handle array) { return io::dlpack_device(to_array(array).context()); });
  module.def("gpu_stream",
             [](int id) { return reinterpret_cast<uintptr_t>(gpus().open(id).stream()); });
}

}  // namespace mxrt::python

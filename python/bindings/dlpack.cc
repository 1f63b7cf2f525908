// DLPack's tensors, in the capsules that Python libraries pass.

#include "io/dlpack.h"

#include "bindings.h"

namespace mxrt::python {
namespace {

constexpr const char* kFresh = "dltensor";
constexpr const char* kUsed = "used_dltensor";

/// Null once it has been taken.
io::ManagedTensor* tensor_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFresh) == 0) return nullptr;
  return static_cast<io::ManagedTensor*>(PyCapsule_GetPointer(capsule, kFresh));
}

py::capsule to_capsule(const NDArray& array) {
  io::ManagedTensor* tensor = nullptr;
  without_gil([&] { tensor = io::to_dlpack(array); });
  const auto unless_taken = [](PyObject* capsule) {
    if (io::ManagedTensor* left = tensor_in(capsule)) left->release();
  };
  return py::reinterpret_steal<py::capsule>(PyCapsule_New(tensor, kFresh, unless_taken));
}

NDArray from_capsule(py::handle capsule) {
  io::ManagedTensor* tensor = tensor_in(capsule.ptr());
  if (tensor == nullptr)
    fail_as(ErrorKind::kValue, "from_dlpack takes a DLPack capsule, and each one only once");
  NDArray array = io::from_dlpack(*tensor);
  PyCapsule_SetName(capsule.ptr(), kUsed);
  return array;
}

}  // namespace

void bind_dlpack(py::module_& module) {
  module.def("to_dlpack", to_capsule);
  module.def("from_dlpack", from_capsule);
}

}  // namespace mxrt::python

// Sharing memory with other libraries. The structs are those of DLPack's unversioned ABI.

#include <algorithm>
#include <array>

#include "bindings.h"

namespace mxrt::python {
namespace {

struct ManagedTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
  void* manager;
  void (*deleter)(ManagedTensor*);
};

constexpr const char* kFresh = "dltensor";
constexpr const char* kUsed = "used_dltensor";

/// DLPack's code for the kind of each dtype, in the order of their flags.
constexpr std::array<uint8_t, 13> kCodes{2, 2, 2, 1, 0, 0, 0, 6, 0, 1, 1, 1, 4};

struct Export {
  NDArray array;
  Shape shape;
  ManagedTensor tensor{};
};

py::capsule to_dlpack(const NDArray& array) {
  std::byte* data = nullptr;
  without_gil([&] { data = array.expose(); });
  auto* held = new Export{array.detached(), array.shape()};
  const bool on_gpu = array.context().type == DeviceType::kGpu;
  held->tensor = {data,
                  static_cast<int32_t>(on_gpu ? DeviceType::kGpu : DeviceType::kCpu),
                  on_gpu ? array.context().id : 0,
                  static_cast<int32_t>(held->shape.size()),
                  kCodes[static_cast<size_t>(array.dtype())],
                  static_cast<uint8_t>(8 * size_of(array.dtype())),
                  1,
                  held->shape.data(),
                  nullptr,
                  0,
                  held,
                  [](ManagedTensor* self) { delete static_cast<Export*>(self->manager); }};
  const auto unless_taken = [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, kFresh) == 0) return;
    auto* tensor = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, kFresh));
    tensor->deleter(tensor);
  };
  return py::reinterpret_steal<py::capsule>(PyCapsule_New(&held->tensor, kFresh, unless_taken));
}

DType dtype_of(const ManagedTensor& tensor) {
  for (size_t flag = 0; flag < kCodes.size(); ++flag) {
    const auto dtype = static_cast<DType>(flag);
    if (kCodes[flag] == tensor.code && 8 * size_of(dtype) == tensor.bits && tensor.lanes == 1)
      return dtype;
  }
  fail_as(ErrorKind::kValue, "from_dlpack: no dtype has code ", tensor.code, " and ", tensor.bits,
          " bits");
}

NDArray from_dlpack(py::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), kFresh) == 0)
    fail_as(ErrorKind::kValue, "from_dlpack takes a DLPack capsule, and each one only once");
  auto* tensor = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kFresh));
  const TensorType type{{tensor->shape, tensor->shape + tensor->rank}, dtype_of(*tensor)};
  for (int64_t axis = 0; tensor->strides != nullptr && axis < tensor->rank; ++axis) {
    if (type.size() > 0 && type.shape[axis] > 1 &&
        tensor->strides[axis] != element_count(type.shape, axis + 1, tensor->rank))
      fail_as(ErrorKind::kValue, "from_dlpack: the array must be contiguous and row-major");
  }
  const Context context = make_context(tensor->device_type, tensor->device_id);
  PyCapsule_SetName(capsule.ptr(), kUsed);
  const std::shared_ptr<ManagedTensor> lender(tensor, [](ManagedTensor* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  return {type, context, static_cast<std::byte*>(tensor->data) + tensor->byte_offset, lender};
}

}  // namespace

void bind_dlpack(py::module_& module) {
  module.def("to_dlpack", to_dlpack);
  module.def("from_dlpack", from_dlpack);
}

}  // namespace mxrt::python

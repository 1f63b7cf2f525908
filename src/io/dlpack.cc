#include "io/dlpack.h"

#include <array>

#include "runtime/state.h"

namespace mxrt::io {
namespace {

/// DLPack's code for the kind of each dtype, in the order of their flags.
constexpr std::array<uint8_t, 13> kCodes{2, 2, 2, 1, 0, 0, 0, 6, 0, 1, 1, 1, 4};

struct Export {
  NDArray array;
  Shape shape;
  ManagedTensor tensor{};
};

DType dtype_of(const ManagedTensor& tensor) {
  for (size_t flag = 0; flag < kCodes.size(); ++flag) {
    const auto dtype = static_cast<DType>(flag);
    if (kCodes[flag] == tensor.code && 8 * size_of(dtype) == tensor.bits && tensor.lanes == 1)
      return dtype;
  }
  fail_as(ErrorKind::kValue, "from_dlpack: no dtype has code ", tensor.code, " and ", tensor.bits,
          " bits");
}

}  // namespace

ManagedTensor* to_dlpack(const NDArray& array) {
  std::byte* data = array.expose();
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
  return &held->tensor;
}

NDArray from_dlpack(ManagedTensor& tensor, bool transient) {
  const TensorType type{{tensor.shape, tensor.shape + tensor.rank}, dtype_of(tensor)};
  const int64_t size = type.size();
  for (int64_t axis = 0; tensor.strides != nullptr && axis < tensor.rank; ++axis) {
    if (size > 0 && type.shape[axis] > 1 &&
        tensor.strides[axis] != element_count(type.shape, axis + 1, tensor.rank))
      fail_as(ErrorKind::kValue, "from_dlpack: the array must be contiguous and row-major");
  }
  const Context context = make_context(tensor.device_type, tensor.device_id);
  backend_for(context);  // the last thing that can throw
  const std::shared_ptr<ManagedTensor> lender(
      &tensor, [copy = tensor, transient](ManagedTensor* original) mutable {
        (transient ? copy : *original).release();
      });
  return {type, context, static_cast<std::byte*>(tensor.data) + tensor.byte_offset, lender};
}

}  // namespace mxrt::io

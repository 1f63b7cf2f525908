#include "io/dlpack.h"

#include <array>

#include "runtime/call/state.h"

namespace mxrt::io {
namespace {

/// DLPack's codes for the host's memory.
constexpr int32_t kHostCode = 1;
constexpr int32_t kPinnedCode = 3;

/// DLPack's code for the kind of each dtype, in the order of their flags.
constexpr std::array<uint8_t, 13> kCodes{2, 2, 2, 1, 0, 0, 0, 6, 0, 1, 1, 1, 4};

/// What a tensor that is lent out points into.
template <class Managed>
struct Export {
  NDArray array;
  Shape shape;
  Ints strides;
  Managed tensor{};

  static void destroy(Managed* self) {
    const std::unique_ptr<Export> held(static_cast<Export*>(self->manager));
    held->array.end_loan();
  }
};

template <class Managed>
Managed* lend(const NDArray& array) {
  std::byte* data = array.expose();
  auto* held =
      new Export<Managed>{array.detached(), array.shape(), row_major_strides(array.shape())};
  const auto [device_type, device_id] = dlpack_device(array.context());
  held->tensor.view = {data,
                       device_type,
                       device_id,
                       static_cast<int32_t>(held->shape.size()),
                       kCodes[static_cast<size_t>(array.dtype())],
                       static_cast<uint8_t>(8 * size_of(array.dtype())),
                       1,
                       held->shape.data(),
                       held->strides.data(),
                       0};
  held->tensor.manager = held;
  held->tensor.deleter = Export<Managed>::destroy;
  return &held->tensor;
}

DType dtype_of(const TensorView& view) {
  for (size_t flag = 0; flag < kCodes.size(); ++flag) {
    const auto dtype = static_cast<DType>(flag);
    if (kCodes[flag] == view.code && 8 * size_of(dtype) == view.bits && view.lanes == 1)
      return dtype;
  }
  fail_as(ErrorKind::kValue, "from_dlpack: no dtype has code ", view.code, " and ", view.bits,
          " bits");
}

TensorType type_of(const TensorView& view) {
  TensorType type{{view.shape, view.shape + view.rank}, dtype_of(view)};
  const int64_t size = type.size();
  for (int64_t axis = 0; view.strides != nullptr && axis < view.rank; ++axis) {
    if (size > 0 && type.shape[axis] > 1 &&
        view.strides[axis] != element_count(type.shape, axis + 1, view.rank)) {
      fail_as(ErrorKind::kValue,
              "from_dlpack: the array must be contiguous and row-major. Make it so first, as with "
              "numpy.ascontiguousarray or a tensor's contiguous().");
    }
  }
  return type;
}

Context context_of(const TensorView& view) {
  if (view.device_type == gpus().dlpack_code())
    return make_context(static_cast<int>(DeviceType::kGpu), view.device_id);
  if (view.device_type != kHostCode && view.device_type != kPinnedCode)
    fail_as(ErrorKind::kValue, "from_dlpack: no device here has DLPack's type ", view.device_type);
  return make_context(
      static_cast<int>(view.device_type == kHostCode ? DeviceType::kCpu : DeviceType::kCpuPinned),
      view.device_id);
}

/// The lender may reuse its memory at once, on a stream that knows nothing of ours.
void finish_work_on(Context context) {
  if (context.type != DeviceType::kGpu) return;
  try {
    gpus().open(context.id).wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a device that has failed does no work
  }
}

template <class Managed>
NDArray borrow(Managed& tensor, bool transient) {
  if (tensor.deleter == Export<Managed>::destroy) {
    // With the same storage, the engine orders the work on both arrays.
    NDArray own = static_cast<Export<Managed>*>(tensor.manager)->array;
    if (own.data() == tensor.view.data && own.type() == type_of(tensor.view)) {
      tensor.release();
      return own;
    }
  }
  const TensorView& view = tensor.view;
  const TensorType type = type_of(view);
  const Context context = context_of(view);
  backend_for(context);  // the last thing that can throw
  const std::shared_ptr<Managed> lender(
      &tensor, [copy = tensor, transient, context](Managed* original) mutable {
        finish_work_on(context);
        (transient ? copy : *original).release();
      });
  return {type, context, static_cast<std::byte*>(view.data) + view.byte_offset, lender};
}

}  // namespace

std::pair<int32_t, int32_t> dlpack_device(Context context) {
  return context.type == DeviceType::kGpu ? std::pair(gpus().dlpack_code(), context.id)
                                          : std::pair(kHostCode, 0);
}

ManagedTensor* to_dlpack(const NDArray& array) { return lend<ManagedTensor>(array); }

VersionedTensor* to_versioned_dlpack(const NDArray& array, uint64_t flags) {
  auto* tensor = lend<VersionedTensor>(array);
  tensor->major_version = 1;
  tensor->flags = flags;
  return tensor;
}

NDArray from_dlpack(ManagedTensor& tensor, bool transient) { return borrow(tensor, transient); }

NDArray from_dlpack(VersionedTensor& tensor) {
  if (tensor.major_version != 1) {
    fail_as(ErrorKind::kValue, "from_dlpack: the tensor is of DLPack ", tensor.major_version,
            ", but only 1 is known");
  }
  return borrow(tensor, false);
}

}  // namespace mxrt::io

// Making dense arrays, asking about them, copying and viewing.

#include "c_api/handles.h"
#include "runtime/call/state.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

template <class Size>
NDArray create(const Size* sizes, int64_t rank, Context context, int dtype) {
  require(rank <= kMaxRank, "the rank is at most ", kMaxRank, ", not ", rank);
  if (rank == (current_mode().numpy_shape ? -1 : 0)) return {};
  const auto shape = items(sizes, rank, "sizes");
  return {{Shape(shape.begin(), shape.end()), dtype_from_flag(dtype)}, context};
}

template <class Rank, class Size>
void lend_shape(NDArrayHandle handle, Rank* rank, const Size** sizes) {
  thread_local Lent<Size> lent;
  const auto& array = behind<NDArray>(handle);
  const bool unknown = !array && current_mode().numpy_shape && std::is_signed_v<Rank>;
  *sizes = lent.keep(array.shape());
  *rank = unknown ? -1 : static_cast<Rank>(array.shape().size());
}

/// An operator's result that is the array's own memory, from an element on.
NDArray view_by(std::string_view op, const ops::Attributes& attributes, const NDArray& array,
                int64_t offset) {
  return invoke_as_view(
      ops::Instance(ops::find_operator(op), attributes, 1, ops::Scalars::kArguments), array,
      offset);
}

NDArray rows(const NDArray& array, int64_t begin, int64_t end) {
  Shape shape = array.shape();
  if (shape.empty() || begin < 0 || begin > end || end > shape[0])
    fail_as(ErrorKind::kIndex, "shape ", shape, " has no rows from ", begin, " up to ", end);
  if (array.is_sparse()) return invoke("slice", {array}, {{"begin", begin}, {"end", end}})[0];
  const int64_t offset = begin * element_count(shape, 1, std::ssize(shape));
  if (begin < end && thread_state().recording) {
    return view_by("slice_axis", {{"axis", int64_t{0}}, {"begin", begin}, {"end", end}}, array,
                   offset);
  }
  shape[0] = end - begin;
  return array.view(offset, shape);
}

NDArray row(const NDArray& array, int64_t index) {
  NDArray one = rows(array, index, std::min(index, INT64_MAX - 1) + 1);
  if (one.shape().size() == 1 && !current_mode().numpy_shape) return one;
  return view_by("squeeze", {{"axis", int64_t{0}}}, one, 0);
}

template <class Size>
NDArray reshaped(const NDArray& array, int rank, const Size* sizes, bool reverse) {
  const auto shape = items(sizes, rank, "sizes");
  return view_by("Reshape",
                 {{"shape", ops::OptionalInts(shape.begin(), shape.end())}, {"reverse", reverse}},
                 array, 0);
}

}  // namespace

int MXNDArrayCreateNone(NDArrayHandle* result) {
  return guard(NEEDS(result), [&] { *result = new_handle(NDArray()); });
}

int MXNDArrayCreate(const uint32_t* sizes, uint32_t rank, int device_type, int device_id,
                    int /*lazy*/, NDArrayHandle* result) {
  return guard(NEEDS(result), [&] {
    *result = new_handle(create(sizes, rank, make_context(device_type, device_id), 0));
  });
}

int MXNDArrayCreateEx(const uint32_t* sizes, uint32_t rank, int device_type, int device_id,
                      int /*lazy*/, int dtype, NDArrayHandle* result) {
  return guard(NEEDS(result), [&] {
    *result = new_handle(create(sizes, rank, make_context(device_type, device_id), dtype));
  });
}

int MXNDArrayCreateEx64(const int64_t* sizes, int rank, int device_type, int device_id,
                        int /*lazy*/, int dtype, NDArrayHandle* result) {
  return guard(NEEDS(result), [&] {
    *result = new_handle(create(sizes, rank, make_context(device_type, device_id), dtype));
  });
}

int MXShallowCopyNDArray(NDArrayHandle array, NDArrayHandle* result) {
  return guard(NEEDS(array, result), [&] { *result = new_handle(behind<NDArray>(array)); });
}

int MXNDArrayFree(NDArrayHandle array) { return release<NDArray>(array); }

int MXNDArrayGetShape(NDArrayHandle array, uint32_t* rank, const uint32_t** sizes) {
  return guard(NEEDS(array, rank, sizes), [&] { lend_shape(array, rank, sizes); });
}

int MXNDArrayGetShapeEx(NDArrayHandle array, int* rank, const int** sizes) {
  return guard(NEEDS(array, rank, sizes), [&] { lend_shape(array, rank, sizes); });
}

int MXNDArrayGetShapeEx64(NDArrayHandle array, int* rank, const int64_t** sizes) {
  return guard(NEEDS(array, rank, sizes), [&] { lend_shape(array, rank, sizes); });
}

int MXNDArrayGetDType(NDArrayHandle array, int* dtype) {
  return guard(NEEDS(array, dtype), [&] {
    const auto& x = behind<NDArray>(array);
    *dtype = x ? static_cast<int>(x.dtype()) : -1;
  });
}

int MXNDArrayGetStorageType(NDArrayHandle array, int* storage) {
  return guard(NEEDS(array, storage), [&] {
    const auto& x = behind<NDArray>(array);
    *storage = x ? static_cast<int>(x.storage_type()) : -1;
  });
}

int MXNDArrayGetContext(NDArrayHandle array, int* device_type, int* device_id) {
  return guard(NEEDS(array, device_type, device_id), [&] {
    const auto& x = behind<NDArray>(array);
    *device_type = x ? static_cast<int>(x.context().type) : 0;
    *device_id = x ? x.context().id : 0;
  });
}

int MXNDArraySyncCopyFromCPU(NDArrayHandle array, const void* elements, size_t count) {
  return guard(NEEDS(array), [&] {
    require(elements != nullptr || count == 0, "elements is null");
    require_size(array_of(array), count, "the array");
    array_of(array).copy_from_host(elements);
  });
}

int MXNDArraySyncCopyToCPU(NDArrayHandle array, void* elements, size_t count) {
  return guard(NEEDS(array), [&] {
    require(elements != nullptr || count == 0, "elements is null");
    require_size(array_of(array), count, "the array");
    array_of(array).copy_to_host(elements);
  });
}

int MXNDArrayGetData(NDArrayHandle array, void** elements) {
  return guard(NEEDS(array, elements), [&] {
    const auto& x = behind<NDArray>(array);
    *elements = x ? x.expose() : nullptr;
  });
}

int MXNDArrayWaitToRead(NDArrayHandle array) {
  return guard(NEEDS(array), [&] {
    if (const auto& x = behind<NDArray>(array)) x.wait_to_read();
  });
}

int MXNDArrayWaitToWrite(NDArrayHandle array) {
  return guard(NEEDS(array), [&] {
    if (const auto& x = behind<NDArray>(array)) x.wait_to_write();
  });
}

int MXNDArrayWaitAll() { return guard(NEEDS(), wait_for_all); }

int MXNDArraySlice(NDArrayHandle array, uint32_t begin, uint32_t end, NDArrayHandle* result) {
  return MXNDArraySlice64(array, begin, end, result);
}

int MXNDArraySlice64(NDArrayHandle array, int64_t begin, int64_t end, NDArrayHandle* result) {
  return guard(NEEDS(array, result),
               [&] { *result = new_handle(rows(array_of(array), begin, end)); });
}

int MXNDArrayAt(NDArrayHandle array, uint32_t row, NDArrayHandle* result) {
  return MXNDArrayAt64(array, row, result);
}

int MXNDArrayAt64(NDArrayHandle array, int64_t row, NDArrayHandle* result) {
  return guard(NEEDS(array, result), [&] { *result = new_handle(::row(array_of(array), row)); });
}

int MXNDArrayReshape(NDArrayHandle array, int rank, int* sizes, NDArrayHandle* result) {
  return guard(NEEDS(array, result),
               [&] { *result = new_handle(reshaped(array_of(array), rank, sizes, false)); });
}

int MXNDArrayReshape64(NDArrayHandle array, int rank, dim_t* sizes, bool reverse,
                       NDArrayHandle* result) {
  return guard(NEEDS(array, result),
               [&] { *result = new_handle(reshaped(array_of(array), rank, sizes, reverse)); });
}

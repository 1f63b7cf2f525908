// Sparse arrays, part by part.

#include <algorithm>

#include "c_api/handles.h"
#include "runtime/call/compute.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

int64_t index_array_count(StorageType storage) { return static_cast<int64_t>(storage); }

template <class Size>
NDArray create(int storage_number, std::span<const Size> sizes, Context context, int dtype,
               std::span<int> index_dtypes) {
  const StorageType storage = storage_numbered(storage_number);
  require(storage != StorageType::kDense, "for a dense array, call MXNDArrayCreateEx");
  const auto is_int64 = [](int flag) { return flag == static_cast<int>(DType::kInt64); };
  require(index_dtypes.empty() || (std::ssize(index_dtypes) == index_array_count(storage) &&
                                   std::all_of(index_dtypes.begin(), index_dtypes.end(), is_int64)),
          "a ", sparse::name_of(storage), " array has ", index_array_count(storage),
          " index arrays of int64");
  return sparse::zeros(storage, {Shape(sizes.begin(), sizes.end()), dtype_from_flag(dtype)},
                       context);
}

/// The member of a pattern that has this number.
Ints sparse::Pattern::* index_array(const NDArray& array, int64_t part) {
  const StorageType storage = array.storage_type();
  require(part >= 0 && part < index_array_count(storage), "a ", sparse::name_of(storage),
          " array has no index array ", part);
  return storage == StorageType::kCsr && part == 0 ? &sparse::Pattern::indptr
                                                   : &sparse::Pattern::indices;
}

void replace_part(const NDArray& target, const NDArray& source, int part) {
  sparse::Parts parts = sparse::stored_parts(target);
  if (part == -1) {
    parts.values = copy_to(with_dtype(source, target.dtype()), target.context());
  } else {
    sparse::Pattern changed = *parts.pattern;
    changed.*index_array(target, part) = download_integers(source);
    parts.pattern = sparse::pattern_from_indices(target.storage_type(), target.shape(),
                                                 changed.indices, changed.indptr);
  }
  sparse::replace_parts(target, std::move(parts));
}

}  // namespace

int MXNDArrayCreateSparseEx(int storage, const uint32_t* sizes, uint32_t rank, int device_type,
                            int device_id, int /*lazy*/, int dtype, uint32_t index_count,
                            int* index_dtypes, uint32_t* /*index_ranks*/,
                            const uint32_t* /*index_sizes*/, NDArrayHandle* result) {
  return guard(NEEDS(result), [&] {
    *result = new_handle(create(storage, items(sizes, rank, "sizes"),
                                make_context(device_type, device_id), dtype,
                                items(index_dtypes, index_count, "index_dtypes")));
  });
}

int MXNDArrayCreateSparseEx64(int storage, const int64_t* sizes, int rank, int device_type,
                              int device_id, int /*lazy*/, int dtype, uint32_t index_count,
                              int* index_dtypes, int* /*index_ranks*/,
                              const int64_t* /*index_sizes*/, NDArrayHandle* result) {
  return guard(NEEDS(result), [&] {
    *result = new_handle(create(storage, items(sizes, rank, "sizes"),
                                make_context(device_type, device_id), dtype,
                                items(index_dtypes, index_count, "index_dtypes")));
  });
}

int MXNDArraySyncCopyFromNDArray(NDArrayHandle target, NDArrayHandle source, int part) {
  return guard(NEEDS(target, source), [&] {
    const Unrecorded unrecorded;
    NDArray to = array_of(target).detached();
    const NDArray& from = array_of(source);
    require(!from.is_sparse(), "source must be dense");
    if (to.is_sparse()) return replace_part(to, from, part);
    require(part == -1, "a dense array has no index array ", part);
    copy_into(to, from);
  });
}

int MXNDArraySyncCheckFormat(NDArrayHandle array, bool full) {
  return guard(NEEDS(array), [&] { sparse::check_format(array_of(array), full); });
}

int MXNDArrayGetDataNDArray(NDArrayHandle array, NDArrayHandle* values) {
  return guard(NEEDS(array, values), [&] {
    const Unrecorded unrecorded;
    const NDArray& x = array_of(array);
    *values = new_handle(copy_of(x.is_sparse() ? sparse::stored_parts(x).values : x));
  });
}

int MXNDArrayGetAuxNDArray(NDArrayHandle array, uint32_t part, NDArrayHandle* indices) {
  return MXNDArrayGetAuxNDArray64(array, part, indices);
}

int MXNDArrayGetAuxNDArray64(NDArrayHandle array, int64_t part, NDArrayHandle* indices) {
  return guard(NEEDS(array, indices), [&] {
    const NDArray& x = array_of(array);
    const auto member = index_array(x, part);
    *indices = new_handle(upload(*sparse::stored_parts(x).pattern.*member, x.context()));
  });
}

int MXNDArrayGetAuxType(NDArrayHandle array, uint32_t part, int* dtype) {
  return MXNDArrayGetAuxType64(array, part, dtype);
}

int MXNDArrayGetAuxType64(NDArrayHandle array, int64_t part, int* dtype) {
  return guard(NEEDS(array, dtype), [&] {
    index_array(array_of(array), part);
    *dtype = static_cast<int>(DType::kInt64);
  });
}

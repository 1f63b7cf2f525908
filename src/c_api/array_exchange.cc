// Arrays in files, in records and in other libraries.

#include "c_api/handles.h"
#include "io/array_list.h"
#include "io/dlpack.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

void lend_list(io::ArrayList list, uint32_t* count, NDArrayHandle** arrays, uint32_t* name_count,
               const char*** names) {
  thread_local std::vector<NDArrayHandle> handles;
  thread_local LentTexts lent;
  lent.lend(std::move(list.names), name_count, names);
  *count = narrowed<uint32_t>(list.arrays.size());
  handles.clear();
  for (NDArray& array : list.arrays) handles.push_back(new_handle(std::move(array)));
  *arrays = handles.data();
}

}  // namespace

int MXNDArraySave(const char* path, uint32_t count, NDArrayHandle* arrays, const char** names) {
  return guard(NEEDS(path), [&] {
    io::save_arrays(path, {arrays_of(arrays, count, "arrays"),
                           texts(names, names != nullptr ? count : 0, "names")});
  });
}

int MXNDArrayLoad(const char* path, uint32_t* count, NDArrayHandle** arrays, uint32_t* name_count,
                  const char*** names) {
  return guard(NEEDS(path, count, arrays, name_count, names),
               [&] { lend_list(io::load_arrays(path), count, arrays, name_count, names); });
}

int MXNDArrayLoadFromBuffer(const void* contents, size_t bytes, uint32_t* count,
                            NDArrayHandle** arrays, uint32_t* name_count, const char*** names) {
  return guard(NEEDS(contents, count, arrays, name_count, names), [&] {
    lend_list(io::load_arrays_from_buffer({static_cast<const char*>(contents), bytes}), count,
              arrays, name_count, names);
  });
}

int MXNDArraySaveRawBytes(NDArrayHandle array, size_t* bytes, const char** record) {
  return guard(NEEDS(array, bytes, record), [&] {
    thread_local std::string kept;
    kept = io::array_to_record(array_of(array));
    *bytes = kept.size();
    *record = kept.data();
  });
}

int MXNDArrayLoadFromRawBytes(const void* record, size_t bytes, NDArrayHandle* result) {
  return guard(NEEDS(record, result), [&] {
    *result = new_handle(io::array_from_record({static_cast<const char*>(record), bytes}));
  });
}

int MXNDArrayToDLPack(NDArrayHandle array, DLManagedTensorHandle* tensor) {
  return guard(NEEDS(array, tensor), [&] { *tensor = io::to_dlpack(array_of(array)); });
}

int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle tensor) {
  return guard(NEEDS(), [&] {
    if (tensor != nullptr) behind<io::ManagedTensor>(tensor).release();
  });
}

int MXNDArrayFromDLPack(DLManagedTensorHandle tensor, NDArrayHandle* result) {
  return MXNDArrayFromDLPackEx(tensor, false, result);
}

int MXNDArrayFromDLPackEx(DLManagedTensorHandle tensor, bool transient, NDArrayHandle* result) {
  return guard(NEEDS(tensor, result), [&] {
    *result = new_handle(io::from_dlpack(behind<io::ManagedTensor>(tensor), transient));
  });
}

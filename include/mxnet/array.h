#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "mxnet/handle.h"

namespace mxnet {

/// The size of each axis.
using Shape = std::vector<int64_t>;

/// The type of an array's elements.
enum class DType : uint8_t {
  kFloat32 = 0,
  kFloat64 = 1,
  kFloat16 = 2,
  kUint8 = 3,
  kInt32 = 4,
  kInt8 = 5,
  kInt64 = 6,
  kBool = 7,
  kBfloat16 = 12,
};

/// The dtype whose elements are of type T.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::kFloat32;
  if constexpr (std::is_same_v<T, double>) return DType::kFloat64;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::kUint8;
  if constexpr (std::is_same_v<T, int32_t>) return DType::kInt32;
  if constexpr (std::is_same_v<T, int8_t>) return DType::kInt8;
  if constexpr (std::is_same_v<T, int64_t>) return DType::kInt64;
  throw Error("no dtype has elements of this type");
}

/// Where an array is. cpu() and gpu() make one.
struct Device {
  /// 1 for the CPU, and 2 for a GPU.
  int type = 1;
  /// The number of the device, from 0.
  int id = 0;

  bool operator==(const Device&) const = default;
};

/// The CPU. All its numbers share the same cores and memory.
constexpr Device cpu(int id = 0) { return {1, id}; }
/// A GPU. Whether it exists is checked when an array is put on it.
constexpr Device gpu(int id = 0) { return {2, id}; }

/// The number of GPUs that can be used.
inline int gpu_count() {
  int count = 0;
  check(MXGetGPUCount(&count));
  return count;
}

/// Restarts the random numbers of every device.
inline void seed(int number) { check(MXRandomSeed(number)); }
/// Waits for all work, and throws for a bad value that earlier work met.
inline void wait_for_all() { check(MXNDArrayWaitAll()); }

/// An array on some device. Copies of it share its memory, which the last one frees.
///
/// `+`, `-`, `*` and `/` take arrays and numbers, and broadcast as in NumPy. `+=` and its like work
/// in place.
class Array {
 public:
  /// No array, as for an input that is left out.
  Array() = default;

  /// Copies the elements, which are in row-major order.
  template <class T>
  Array(std::span<const T> elements, const Shape& shape, Device device = cpu())
      : Array(uninitialized(shape, dtype_of<T>(), device)) {
    check(MXNDArraySyncCopyFromCPU(handle(), elements.data(), elements.size()));
  }
  /// The same, from a vector.
  template <class T = float>
  Array(const std::vector<T>& elements, const Shape& shape, Device device = cpu())
      : Array(std::span(elements), shape, device) {}

  /// An array whose contents are undefined.
  static Array uninitialized(const Shape& shape, DType dtype = DType::kFloat32,
                             Device device = cpu()) {
    return made_by([&](NDArrayHandle* result) {
      return MXNDArrayCreateEx64(shape.data(), static_cast<int>(shape.size()), device.type,
                                 device.id, 0, static_cast<int>(dtype), result);
    });
  }
  /// Takes over a handle of the C ABI.
  static Array adopt(NDArrayHandle handle) {
    Array array;
    if (handle != nullptr) array.handle_ = {handle, MXNDArrayFree};
    return array;
  }

  /// Whether there is an array.
  explicit operator bool() const { return handle_ != nullptr; }
  /// What the C ABI takes. It stays this array's.
  NDArrayHandle handle() const { return handle_.get(); }

  /// The size of each axis.
  Shape shape() const {
    int rank = 0;
    const int64_t* sizes = nullptr;
    check(MXNDArrayGetShapeEx64(handle(), &rank, &sizes));
    return rank > 0 ? Shape(sizes, sizes + rank) : Shape();
  }
  /// The number of elements.
  int64_t size() const {
    const Shape sizes = shape();
    return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
  }
  /// The type of the elements.
  DType dtype() const {
    int flag = 0;
    check(MXNDArrayGetDType(handle(), &flag));
    return static_cast<DType>(flag);
  }
  /// Where the elements are.
  Device device() const {
    Device found;
    check(MXNDArrayGetContext(handle(), &found.type, &found.id));
    return found;
  }

  /// Waits for the elements. T must be their type.
  template <class T = float>
  std::vector<T> to_vector() const {
    if (dtype() != dtype_of<T>()) throw Error("to_vector: the array has another dtype. Cast it.");
    std::vector<T> elements(static_cast<size_t>(size()));
    check(MXNDArraySyncCopyToCPU(handle(), elements.data(), elements.size()));
    return elements;
  }
  /// The only element.
  template <class T = float>
  T item() const {
    if (size() != 1) throw Error("item: the array has " + std::to_string(size()) + " elements");
    return to_vector<T>()[0];
  }

  /// A view with another shape, one of whose sizes may be -1.
  Array reshape(Shape sizes) const {
    return made_by([&](NDArrayHandle* result) {
      return MXNDArrayReshape64(handle(), static_cast<int>(sizes.size()), sizes.data(), false,
                                result);
    });
  }
  /// A view of a range of the first axis, without `end`.
  Array rows(int64_t begin, int64_t end) const {
    return made_by(
        [&](NDArrayHandle* result) { return MXNDArraySlice64(handle(), begin, end, result); });
  }
  /// A view through which no gradient passes.
  Array detach() const {
    return made_by([&](NDArrayHandle* result) { return MXNDArrayDetach(handle(), result); });
  }

 private:
  template <class Make>
  static Array made_by(const Make& make) {
    Array array;
    array.handle_ = make_handle(MXNDArrayFree, make);
    return array;
  }

  std::shared_ptr<void> handle_;
};

/// The inputs or outputs of an operator.
using Arrays = std::vector<Array>;
/// Arrays by name, as a .params file or a model has them.
using NamedArrays = std::map<std::string, Array>;

inline std::vector<NDArrayHandle> handles_of(const Arrays& arrays) {
  std::vector<NDArrayHandle> handles;
  for (const Array& array : arrays) handles.push_back(array.handle());
  return handles;
}

inline Arrays adopt_all(const NDArrayHandle* handles, size_t count) {
  Arrays arrays;
  for (size_t i = 0; i < count; ++i) arrays.push_back(Array::adopt(handles[i]));
  return arrays;
}

/// Reads a .params file onto the CPU. Arrays without names are called "0", "1" and so on.
inline NamedArrays load(const std::filesystem::path& path) {
  uint32_t count = 0;
  uint32_t name_count = 0;
  NDArrayHandle* handles = nullptr;
  const char** names = nullptr;
  check(MXNDArrayLoad(path.c_str(), &count, &handles, &name_count, &names));
  NamedArrays named;
  for (uint32_t i = 0; i < count; ++i)
    named[name_count > 0 ? names[i] : std::to_string(i)] = Array::adopt(handles[i]);
  return named;
}

/// Writes a .params file. If that fails, an earlier one stays.
inline void save(const std::filesystem::path& path, const NamedArrays& arrays) {
  std::vector<const char*> names;
  std::vector<NDArrayHandle> handles;
  for (const auto& [name, array] : arrays) {
    names.push_back(name.c_str());
    handles.push_back(array.handle());
  }
  check(MXNDArraySave(path.c_str(), static_cast<uint32_t>(names.size()), handles.data(),
                      names.data()));
}

}  // namespace mxnet

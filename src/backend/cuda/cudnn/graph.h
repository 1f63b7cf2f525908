#pragma once

// cuDNN's graph interface, as far as we use it.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

cudnnDataType_t cudnn_type(DType dtype);

/// cuDNN knows no images with one spatial axis, so those get another, of size 1, before it.
Shape cudnn_shape(Shape shape);
ir::Window cudnn_window(ir::Window window);

/// A descriptor. It keeps those that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return state_->handle.get(); }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    cudnnBackendSetAttribute(get(), name, type, 1, static_cast<const void*>(&value));
    return *this;
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Ints& numbers);
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& other) {
    return set(name, std::vector{other});
  }
  /// A factor, in the type that sums of `dtype` have.
  Descriptor& set_scale(cudnnBackendAttributeName_t name, DType dtype, double number);

  Descriptor& keep(const Descriptor& other) {
    state_->parts.push_back(other);
    return *this;
  }

  /// Throws a LibraryError where cuDNN does not support what is described.
  Descriptor& finalize();

 private:
  struct State {
    std::vector<Descriptor> parts;
    Owned<void*, cudnnBackendDestroyDescriptor> handle;
  };
  std::shared_ptr<State> state_;
};

/// Where a tensor is. One that only passes from an operation to the next is nowhere.
enum class Storage : uint8_t { kDevice, kHost, kNone };

Descriptor strided_tensor(int64_t id, const Shape& shape, const Ints& strides, cudnnDataType_t type,
                          Storage storage);
/// A dense, channels-last tensor. A virtual one is never written to memory.
Descriptor image_tensor(int64_t id, const Shape& shape, DType dtype, bool is_virtual = false);

}  // namespace mxrt::cuda

#pragma once

// cuDNN's graph interface, as far as we use it.

#include <limits>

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

  Descriptor& finalize();
  /// False where cuDNN does not support what is described.
  bool try_finalize() const;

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

/// Operations, ready to run.
class CudnnPlan {
 public:
  using Pointer = std::shared_ptr<const CudnnPlan>;

  struct Wishes {
    DType dtype;
    int64_t workspace_limit = std::numeric_limits<int64_t>::max();
    /// Allows engines that compile their kernel, which takes about a second at every start.
    bool may_compile = false;
    /// Graphs that name the same family differ only in their sizes, and share such kernels.
    std::string family{};
    /// If it has the bytes of each tensor, several plans are timed. The disk then remembers the
    /// winner under `name`.
    Ints trial_bytes{};
    std::string name{};
  };

  /// The best that cuDNN's heuristics offer and that suits our settings. Null if there is none.
  static Pointer build(Device& device, const std::vector<Descriptor>& operations,
                       const Wishes& wishes);
  /// Calls `build` only the first time for a key, since a plan takes 10 ms or more.
  static Pointer find(Device& device, const std::string& key,
                      const std::function<Pointer()>& build);

  CudnnPlan(Descriptor plan, int64_t workspace_bytes)
      : plan_(std::move(plan)), workspace_bytes_(workspace_bytes) {}

  int64_t workspace_bytes() const { return workspace_bytes_; }
  /// The nth address is that of the tensor with id n + 1. All must be aligned.
  void run(Device& device, std::span<std::byte* const> addresses, std::byte* workspace) const;

 private:
  Descriptor plan_;
  int64_t workspace_bytes_;
};

}  // namespace mxrt::cuda

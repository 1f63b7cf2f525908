#include "backend/cuda/cudnn/graph.h"

namespace mxrt::cuda {

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::kFloat16) return CUDNN_DATA_HALF;
  if (dtype == DType::kBfloat16) return CUDNN_DATA_BFLOAT16;
  return dtype == DType::kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

Shape cudnn_shape(Shape shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  return shape;
}

ir::Window cudnn_window(ir::Window window) {
  if (window.size.size() > 1) return window;
  return {
      {1, window.size[0]}, {1, window.stride[0]}, {1, window.dilation[0]}, {0, window.padding[0]}};
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  cudnnBackendDescriptor_t handle = nullptr;
  cudnnBackendCreateDescriptor(type, &handle);
  state_->handle.reset(handle);
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Ints& numbers) {
  cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_INT64, std::ssize(numbers), numbers.data());
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name,
                            const std::vector<Descriptor>& others) {
  std::vector<cudnnBackendDescriptor_t> handles;
  for (const Descriptor& other : others) handles.push_back(state_->parts.emplace_back(other).get());
  cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(handles),
                           static_cast<const void*>(handles.data()));
  return *this;
}

Descriptor& Descriptor::set_scale(cudnnBackendAttributeName_t name, DType dtype, double number) {
  return dtype == DType::kFloat64 ? set(name, CUDNN_TYPE_DOUBLE, number)
                                  : set(name, CUDNN_TYPE_FLOAT, static_cast<float>(number));
}

Descriptor& Descriptor::finalize() {
  cudnnBackendFinalize(get());
  return *this;
}

Descriptor strided_tensor(int64_t id, const Shape& shape, const Ints& strides, cudnnDataType_t type,
                          Storage storage) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Ints{id})
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Ints{storage == Storage::kHost ? 4 : kVectorBytes})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, storage == Storage::kNone)
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, storage == Storage::kHost)
      .finalize();
}

Descriptor image_tensor(int64_t id, const Shape& shape, DType dtype, bool is_virtual) {
  const Shape sizes = cudnn_shape(shape);
  return strided_tensor(id, sizes,
                        compiler::dense_strides(sizes, compiler::channels_last(std::ssize(sizes))),
                        cudnn_type(dtype), is_virtual ? Storage::kNone : Storage::kDevice);
}

}  // namespace mxrt::cuda

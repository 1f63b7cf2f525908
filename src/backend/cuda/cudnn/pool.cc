// Pooling through cuDNN's older interface, whose backward pass needs no saved positions.

#include <algorithm>
#include <limits>

#include "backend/cuda/cudnn/graph.h"
#include "backend/cuda/library_kernel.h"

namespace mxrt::cuda {
namespace {

struct Pooling {
  ir::Reducer reducer;
  ir::Window window;
  bool backward;
};

Pooling pooling_of(const ir::Primitive& primitive) {
  if (const auto* pool = std::get_if<ir::Pool>(&primitive))
    return {pool->reducer, cudnn_window(pool->window), false};
  const auto& gradient = std::get<ir::PoolGradient>(primitive);
  return {gradient.reducer, cudnn_window(gradient.window), true};
}

std::vector<int> narrowed(const Ints& numbers) { return {numbers.begin(), numbers.end()}; }

using Image = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

Image describe(const View& view) {
  const Shape shape = cudnn_shape(view.shape);
  const Ints strides = compiler::dense_strides(shape, compiler::channels_last(std::ssize(shape)));
  Image image(output_of(cudnnCreateTensorDescriptor));
  cudnnSetTensorNdDescriptor(image.get(), cudnn_type(view.dtype), static_cast<int>(shape.size()),
                             narrowed(shape).data(), narrowed(strides).data());
  return image;
}

class PoolKernel final : public LibraryKernel {
 public:
  PoolKernel(Device& device, const Step& step)
      : device_(&device),
        pooling_(pooling_of(step.primitive())),
        description_(output_of(cudnnCreatePoolingDescriptor)),
        large_(describe(pooling_.backward ? step.outputs[0] : step.inputs[0])),
        small_(describe(pooling_.backward ? step.inputs[0] : step.outputs[0])),
        in_double_(step.outputs[0].dtype == DType::kFloat64) {
    const ir::Window& window = pooling_.window;
    const bool max = pooling_.reducer == ir::Reducer::kMax;
    cudnnSetPoolingNdDescriptor(
        description_.get(),
        max ? CUDNN_POOLING_MAX_DETERMINISTIC : CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
        CUDNN_PROPAGATE_NAN, static_cast<int>(window.size.size()), narrowed(window.size).data(),
        narrowed(window.padding).data(), narrowed(window.stride).data());
    // cuDNN has no sum, so its mean is scaled up.
    factor_ = max ? 1 : static_cast<double>(element_count(window.size));
    device.cudnn();
  }

  void run(const Launch& launch) const override {
    if (in_double_) {
      run_with(launch, factor_);
    } else {
      run_with(launch, static_cast<float>(factor_));
    }
  }

 private:
  template <class T>
  void run_with(const Launch& launch, T alpha) const {
    const T beta = 0;
    const std::span<std::byte* const> operands = launch.operands;
    if (!pooling_.backward) {
      cudnnPoolingForward(device_->cudnn(), description_.get(), &alpha, large_.get(), operands[0],
                          &beta, small_.get(), operands[1]);
      return;
    }
    // A mean's gradient reads neither x nor y, so any memory of their sizes will do.
    const bool max = pooling_.reducer == ir::Reducer::kMax;
    cudnnPoolingBackward(device_->cudnn(), description_.get(), &alpha, small_.get(),
                         operands[max ? 2 : 0], small_.get(), operands[0], large_.get(),
                         operands[1], &beta, large_.get(), operands.back());
  }

  Device* device_;
  Pooling pooling_;
  Owned<cudnnPoolingDescriptor_t, cudnnDestroyPoolingDescriptor> description_;
  Image large_;
  Image small_;
  bool in_double_;
  double factor_ = 1;
};

}  // namespace

Objection object_to_pool(const ir::Node& node, const ir::Values& operands) {
  const auto [reducer, window, backward] = pooling_of(node.primitive);
  const Shape large = cudnn_shape(backward ? node.type.shape : operands[0].shape());
  const Shape small = cudnn_shape(backward ? operands[0].shape() : node.type.shape);
  for (size_t i = 0; i < window.size.size(); ++i) {
    const int64_t slack = large[i + 2] + 2 * window.padding[i] - window.size[i];
    if (window.dilation[i] != 1 || window.padding[i] >= window.size[i] || slack < 0 ||
        small[i + 2] != slack / window.stride[i] + 1)
      return "cuDNN takes no window that is dilated, or that overhangs";
  }
  if (node.type.dtype == DType::kBfloat16) return "cuDNN does not pool bfloat16";
  if (std::max(element_count(large), element_count(small)) > std::numeric_limits<int>::max())
    return "it is too large for cuDNN";
  return "";
}

std::unique_ptr<LibraryKernel> make_pool(Device& device, const Step& step) {
  return std::make_unique<PoolKernel>(device, step);
}

}  // namespace mxrt::cuda

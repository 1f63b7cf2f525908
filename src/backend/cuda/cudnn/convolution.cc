// A convolution and its two gradients, through cuDNN.

#include "backend/cuda/cudnn/aligned.h"
#include "backend/cuda/cudnn/plan.h"
#include "backend/cuda/settings.h"
#include "base/fallbacks.h"

namespace mxrt::cuda {
namespace {

/// The names under which one of the three takes its operands, in our order, and its result.
struct Direction {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t first, second, result, convolution, alpha, beta;
};

constexpr Direction kForward{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
constexpr Direction kToData{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
constexpr Direction kToWeight{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};

/// All that a plan depends on. cuDNN tells the groups from the shapes.
class Problem {
 public:
  Problem(const ir::Primitive& primitive, Shape first, Shape second, TensorType result,
          PostOps post_ops = {})
      : work_(compiler::kind_of(primitive)),
        first_(std::move(first)),
        second_(std::move(second)),
        result_(std::move(result)),
        post_ops_(post_ops) {
    if (const auto* forward = std::get_if<ir::Convolution>(&primitive)) {
      window_ = cudnn_window(forward->window);
    } else if (const auto* to_data = std::get_if<ir::ConvolutionDataGradient>(&primitive)) {
      window_ = cudnn_window(to_data->window);
      direction_ = &kToData;
    } else {
      window_ = cudnn_window(std::get<ir::ConvolutionWeightGradient>(primitive).window);
      direction_ = &kToWeight;
    }
  }

  bool is_depthwise() const { return weight()[1] == 1 && image()[1] > 1; }
  PostOps take_post_ops() { return std::exchange(post_ops_, {}); }

  bool is_worth_racing() const {
    // Below this, the trials would take longer than thousands of runs.
    constexpr int64_t kLeastElements = int64_t{1} << 22;
    return settings().autotune &&
           element_count(first_) + element_count(second_) + result_.size() >= kLeastElements;
  }

  /// Whether this is one of the first few sizes of image that such a layer has met. A program with
  /// more, such as a detector, may never see one twice.
  bool has_usual_size(Device& device) const {
    constexpr size_t kUsualSizes = 4;
    std::set<Shape>& sizes =
        device.image_sizes[join_text(work_, weight(), window_.stride, result_.dtype)];
    if (sizes.size() < kUsualSizes) sizes.insert(image());
    return sizes.contains(image());
  }

  /// Its tensors are the step's operands, in order.
  CudnnPlan::Choice choose(Device& device, bool raced) const {
    Ints counts{element_count(first_), element_count(second_), result_.size()};
    const int64_t elements = counts[0] + counts[1] + counts[2];
    if (post_ops_.residual) counts.push_back(result_.size());
    if (post_ops_.bias) counts.insert(counts.begin() + 2, result_.shape[1]);
    constexpr int64_t kModestWorkspace = int64_t{128} << 20;
    const Ints form{direction_->type, post_ops_.bias, post_ops_.residual, post_ops_.relu};
    return CudnnPlan::find(
        device,
        {.work = work_,
         .name = join_text(first_, second_, result_.shape, window_.stride, window_.dilation,
                           window_.padding, form, result_.dtype),
         .dtype = result_.dtype,
         .workspace_limit = kModestWorkspace + 2 * elements * size_of(result_.dtype),
         // In later versions of cuDNN, the best depthwise engine compiles its kernel.
         .may_compile = is_depthwise(),
         .counts = counts,
         .tuned = raced,
         .ends_in_relu = post_ops_.relu},
        [&] { return operations(); });
  }

 private:
  const Shape& weight() const { return direction_ == &kToWeight ? result_.shape : second_; }
  const Shape& image() const { return direction_ == &kToData ? result_.shape : first_; }

  Descriptor convolution() const {
    return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
        .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
             cudnn_type(widened(result_.dtype)))
        .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
        .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Ints{std::ssize(window_.size)})
        .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, window_.padding)
        .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, window_.padding)
        .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, window_.dilation)
        .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, window_.stride)
        .finalize();
  }

  Descriptor pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const Descriptor& y) const {
    Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
        .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
             cudnn_type(widened(result_.dtype)));
    if (mode == CUDNN_POINTWISE_RELU_FWD)
      function.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION,
                   CUDNN_PROPAGATE_NAN);
    return Descriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalize())
        .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
  }

  /// The residual comes before the bias: that is the order of cuDNN's precompiled kernels.
  std::vector<Descriptor> operations() const {
    const DType dtype = result_.dtype;
    const int64_t bias_id = 3;
    const int64_t residual_id = bias_id + (post_ops_.bias ? 1 : 0);
    const int64_t result_id = residual_id + (post_ops_.residual ? 1 : 0);
    int64_t stages_left = result_id - bias_id + (post_ops_.relu ? 1 : 0);
    const auto next_output = [&] {
      const int64_t left = stages_left--;
      return image_tensor(result_id + left, result_.shape, left > 0 ? widened(dtype) : dtype,
                          left > 0);
    };

    Descriptor latest = next_output();
    std::vector operations{Descriptor(direction_->type)
                               .set(direction_->first, image_tensor(1, first_, dtype))
                               .set(direction_->second, image_tensor(2, second_, dtype))
                               .set(direction_->result, latest)
                               .set(direction_->convolution, convolution())
                               .set_scale(direction_->alpha, dtype, 1)
                               .set_scale(direction_->beta, dtype, 0)};
    const auto apply = [&](cudnnPointwiseMode_t mode) -> Descriptor& {
      const Descriptor x = std::exchange(latest, next_output());
      return operations.emplace_back(pointwise(mode, x, latest));
    };
    const auto add = [&](int64_t id, const Shape& shape) {
      apply(CUDNN_POINTWISE_ADD)
          .set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, image_tensor(id, shape, dtype))
          .set_scale(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, dtype, 1)
          .set_scale(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, dtype, 1);
    };
    if (post_ops_.residual) add(residual_id, result_.shape);
    if (post_ops_.bias) {
      Shape per_channel(result_.shape.size(), 1);
      per_channel[1] = result_.shape[1];
      add(bias_id, per_channel);
    }
    if (post_ops_.relu) apply(CUDNN_POINTWISE_RELU_FWD);
    return operations;
  }

  const Direction* direction_ = &kForward;
  std::string_view work_;
  Shape first_;
  Shape second_;
  TensorType result_;
  ir::Window window_;
  PostOps post_ops_;
};

int64_t bytes_of(const View& view) { return view.size() * size_of(view.dtype); }

void run_aligned(Device& device, const CudnnPlan& plan, const std::vector<std::byte*>& operands,
                 const Ints& bytes, std::byte* workspace) {
  const AlignedOperands aligned(device, operands, bytes);
  plan.run(device, aligned.all(), workspace);
  aligned.deliver();
}

/// The packing of a stable weight is its channels-last copy.
std::shared_ptr<const compiler::Packing> channels_last_packing(Device& device, const View& weight) {
  const View packed = channels_last(weight);
  if (compiler::is_dense(packed, compiler::row_major(weight.rank()))) return nullptr;
  return std::make_shared<compiler::Packing>(compiler::Packing{
      "channels-last", bytes_of(weight), make_loop(device, compiler::copy_step(weight, packed))});
}

class ConvolutionKernel final : public LibraryKernel {
 public:
  /// The plan leaves `rest` of the step's post-ops undone: all of it or none.
  ConvolutionKernel(Device& device, const Step& step, CudnnPlan::Pointer plan, PostOps rest)
      : device_(&device), plan_(std::move(plan)) {
    for (const View* operand : step.operands()) bytes_.push_back(bytes_of(*operand));
    if (step.packed_weight) packing_ = channels_last_packing(device, step.inputs[1]);
    if (rest == PostOps{}) return;
    post_ops_ = make_post_ops(device, step.outputs[0], rest);
    bytes_ = {bytes_[0], bytes_[1], bytes_.back()};
    // The residual may be in the output's memory.
    if (rest.residual) product_bytes_ = round_up(bytes_.back(), 256);
  }

  std::unique_ptr<LibraryKernel> successor(const Step& step) const override {
    plan_->give_up(*device_);
    return make_convolution(*device_, step);
  }

  int64_t scratch_bytes() const override { return product_bytes_ + plan_->workspace_bytes(); }
  std::shared_ptr<const compiler::Packing> packing() const override { return packing_; }

  void run(const Launch& launch) const override {
    std::vector<std::byte*> operands(launch.operands.begin(), launch.operands.end());
    if (!post_ops_) {
      run_aligned(*device_, *plan_, operands, bytes_, launch.scratch);
      return;
    }
    std::byte* product = product_bytes_ > 0 ? launch.scratch : operands.back();
    run_aligned(*device_, *plan_, {operands[0], operands[1], product}, bytes_,
                launch.scratch + product_bytes_);
    operands[1] = product;
    post_ops_->run({std::span(operands).subspan(1), nullptr, launch.arguments});
  }

 private:
  Device* device_;
  Ints bytes_;
  std::shared_ptr<const CudnnPlan> plan_;
  /// For what cuDNN would not fuse.
  std::unique_ptr<Kernel> post_ops_;
  int64_t product_bytes_ = 0;
  std::shared_ptr<const compiler::Packing> packing_;
};

}  // namespace

Objection object_to_convolution(Device& device, const ir::Node& node, const ir::Values& operands) {
  return Problem(node.primitive, operands[0].shape(), operands[1].shape(), node.type)
      .choose(device, false)
      .objection;
}

std::unique_ptr<LibraryKernel> make_convolution(Device& device, const Step& step) {
  const View& output = step.outputs[0];
  Problem problem(step.primitive(), step.inputs[0].shape, step.inputs[1].shape,
                  {output.shape, output.dtype}, PostOps::of(step));
  const bool raced = problem.is_worth_racing() && (problem.has_usual_size(device) || step.recurs);
  const auto make = [&](const CudnnPlan::Pointer& plan, PostOps rest) {
    auto kernel = std::make_unique<ConvolutionKernel>(device, step, plan, rest);
    kernel->is_provisional = problem.is_worth_racing() && !raced;
    return kernel;
  };
  // cuDNN's depthwise engines take no post-ops, and asking for one gets its slow, general engine.
  const CudnnPlan::Choice whole =
      problem.is_depthwise() ? CudnnPlan::Choice{} : problem.choose(device, raced);
  if (whole.plan) return make(whole.plan, {});
  const PostOps rest = problem.take_post_ops();
  const CudnnPlan::Pointer bare = problem.choose(device, raced).plan;
  if (!bare) return nullptr;
  if (!whole.objection.empty()) count_fallback(kind_of(step), kSeparatePostOps, whole.objection);
  return make(bare, rest);
}

}  // namespace mxrt::cuda

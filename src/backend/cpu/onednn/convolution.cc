// float32 convolution and its gradients on oneDNN, with channels-last images.

#include <cstring>

#include "backend/cpu/activation.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/onednn/faults.h"
#include "backend/cpu/onednn/routine.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

/// One convolution as oneDNN describes it.
struct Problem {
  Problem(const ir::Window& window, int64_t groups, const Shape& x_shape, Shape weight_shape,
          const Shape& y_shape)
      : x(image(x_shape)),
        y(image(y_shape)),
        stride(window.stride),
        gaps(window.dilation),
        padding(window.padding) {
    if (groups > 1) {
      weight_shape[0] /= groups;
      weight_shape.insert(weight_shape.begin(), groups);
    }
    plain_weight = Layout(weight_shape, kFloat, row_major_strides(weight_shape));
    any_weight = Layout(weight_shape, kFloat, dnnl::memory::format_tag::any);
    for (int64_t& gap : gaps) --gap;  // oneDNN counts the elements skipped
  }

  static Layout image(const Shape& shape) {
    return {shape, kFloat,
            compiler::dense_strides(shape, compiler::channels_last(std::ssize(shape)))};
  }

  dnnl::convolution_forward::primitive_desc forward(
      dnnl::prop_kind kind, const Layout& bias = {},
      const dnnl::primitive_attr& attributes = {}) const {
    return {engine(), kind,   kDirect, x,       any_weight, bias,
            y,        stride, gaps,    padding, padding,    attributes};
  }

  Layout x, y, plain_weight, any_weight;
  Ints stride, gaps, padding;
};

/// What the three directions share: the weight goes through scratch if oneDNN wants it blocked.
class ConvolutionKernel : public Kernel {
 public:
  int64_t scratch_bytes() const override {
    return weight_offset() + (reorder_ ? static_cast<int64_t>(weight_.get_size()) : 0);
  }

 protected:
  explicit ConvolutionKernel(Problem problem) : problem_(std::move(problem)) {}

  /// Takes the first implementation that is sound. `role` is the weight's or its gradient's.
  /// The description's hint must still be alive.
  void adopt(const Step& step, dnnl::primitive_desc description, dnnl::query role) {
    while (is_faulty(description.impl_info_str(), step))
      require(description.next_impl(), "oneDNN has no sound kernel for this convolution");
    routine_ = Routine(description);
    weight_ = description.query_md(role);
  }
  bool weight_is_plain() const { return weight_ == problem_.plain_weight; }
  int64_t weight_offset() const { return round_up(routine_.scratch_bytes(), 64); }

  void* weight_to_read(const Launch& launch) const {
    if (!reorder_) return launch.operands[1];
    reorder_->apply(launch.operands[1], launch.scratch + weight_offset());
    return launch.scratch + weight_offset();
  }

  void execute(const Launch& launch, std::initializer_list<Binding> bindings) const {
    tally(Tally::kOneDnnConvolution);
    routine_.run(bindings, launch.scratch);
  }

  Problem problem_;
  Routine routine_;
  Layout weight_;
  std::optional<Reorder> reorder_;
};

class Forward final : public ConvolutionKernel {
 public:
  Forward(const Step& step, const ir::Convolution& c, PostOps post)
      : ConvolutionKernel({c.window, c.groups, step.inputs[0].shape, step.inputs[1].shape,
                           step.outputs[0].shape}),
        activation_(step),
        residual_(step.updated_input),
        relu_(post.relu),
        ceiling_(post.ceiling > 0 ? post.ceiling : std::numeric_limits<float>::infinity()) {
    dnnl::post_ops post_ops;
    if (post.residual) post_ops.append_sum();
    dnnl::primitive_attr attributes = with_own_scratch();
    attributes.set_post_ops(post_ops);
    if (post.bias) bias_ = Layout(step.inputs[2].shape, kFloat, Ints{1});
    const auto description =
        problem_.forward(dnnl::prop_kind::forward_inference, bias_, attributes);
    adopt(step, description, dnnl::query::weights_md);
    if (!step.packed_weight && !weight_is_plain()) reorder_.emplace(problem_.plain_weight, weight_);
  }

  std::shared_ptr<const compiler::Packing> packing() const override {
    if (weight_is_plain()) return nullptr;
    // Most plans find the weight packed already, and making a reorder takes a while.
    const auto pack = [from = problem_.plain_weight, to = weight_](const Launch& launch) {
      Reorder(from, to).apply(launch.operands[0], launch.operands[1]);
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{join_text(weight_.get_padded_dims(), weight_.get_strides(),
                                    weight_.get_inner_blks(), weight_.get_inner_idxs()),
                          static_cast<int64_t>(weight_.get_size()), kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
    std::byte* result = launch.operands.back();
    if (residual_ >= 0 && launch.operands[residual_] != result) {
      std::memcpy(result, launch.operands[residual_], problem_.y.get_size());
    }
    execute(launch, {{DNNL_ARG_SRC, problem_.x, launch.operands[0]},
                     {DNNL_ARG_WEIGHTS, weight_, weight_to_read(launch)},
                     {DNNL_ARG_BIAS, bias_, launch.operands[2]},
                     {DNNL_ARG_DST, problem_.y, result}});
    if (!relu_ && !activation_) return;
    // oneDNN's ReLU and clip turn NaN into 0. Its ELU does not, but costs more than this pass.
    const auto count = static_cast<int64_t>(problem_.y.get_size() / sizeof(float));
    parallel_ranges(count, threads_for(count), [&](int64_t begin, int64_t end, int /*part*/) {
      float* values = reinterpret_cast<float*>(result) + begin;
      if (relu_) vectorized<clip>()(values, end - begin, ceiling_);
      activation_.apply(values, end - begin);
    });
  }

 private:
  static void clip(float* values, int64_t count, float ceiling) {
    for (int64_t i = 0; i < count; ++i)
      values[i] = values[i] <= 0 ? 0 : std::min(values[i], ceiling);
  }

  Layout bias_;
  Activation activation_;
  int residual_;
  bool relu_;
  float ceiling_;
};

class DataGradient final : public ConvolutionKernel {
 public:
  DataGradient(const Step& step, const ir::ConvolutionDataGradient& c)
      : ConvolutionKernel({c.window, c.groups, step.outputs[0].shape, step.inputs[1].shape,
                           step.inputs[0].shape}) {
    const Problem& p = problem_;
    const auto hint = p.forward(dnnl::prop_kind::forward_training);
    const dnnl::convolution_backward_data::primitive_desc description(
        engine(), kDirect, p.x, p.any_weight, p.y, p.stride, p.gaps, p.padding, p.padding, hint,
        with_own_scratch());
    adopt(step, description, dnnl::query::weights_md);
    if (!weight_is_plain()) reorder_.emplace(p.plain_weight, weight_);
  }

  void run(const Launch& launch) const override {
    execute(launch, {{DNNL_ARG_DIFF_DST, problem_.y, launch.operands[0]},
                     {DNNL_ARG_WEIGHTS, weight_, weight_to_read(launch)},
                     {DNNL_ARG_DIFF_SRC, problem_.x, launch.operands[2]}});
  }
};

class WeightGradient final : public ConvolutionKernel {
 public:
  WeightGradient(const Step& step, const ir::ConvolutionWeightGradient& c)
      : ConvolutionKernel({c.window, c.groups, step.inputs[0].shape, step.outputs[0].shape,
                           step.inputs[1].shape}) {
    const Problem& p = problem_;
    const auto hint = p.forward(dnnl::prop_kind::forward_training);
    const dnnl::convolution_backward_weights::primitive_desc description(
        engine(), kDirect, p.x, p.any_weight, p.y, p.stride, p.gaps, p.padding, p.padding, hint,
        with_own_scratch());
    adopt(step, description, dnnl::query::diff_weights_md);
    if (!weight_is_plain()) reorder_.emplace(weight_, p.plain_weight);
  }

  void run(const Launch& launch) const override {
    std::byte* blocked = reorder_ ? launch.scratch + weight_offset() : launch.operands[2];
    execute(launch, {{DNNL_ARG_SRC, problem_.x, launch.operands[0]},
                     {DNNL_ARG_DIFF_DST, problem_.y, launch.operands[1]},
                     {DNNL_ARG_DIFF_WEIGHTS, weight_, blocked}});
    if (reorder_) reorder_->apply(blocked, launch.operands[2]);
  }
};

}  // namespace

std::unique_ptr<Kernel> make_onednn_convolution(const Step& step) {
  const auto& primitive = step.primitive();
  try {
    if (const auto* c = std::get_if<ir::Convolution>(&primitive))
      return std::make_unique<Forward>(step, *c, PostOps::of(step));
    if (const auto* c = std::get_if<ir::ConvolutionDataGradient>(&primitive))
      return std::make_unique<DataGradient>(step, *c);
    return std::make_unique<WeightGradient>(step,
                                            std::get<ir::ConvolutionWeightGradient>(primitive));
  } catch (const dnnl::error& error) {
    fail("oneDNN has no convolution for operands of shapes ", step.inputs[0].shape, " and ",
         step.inputs[1].shape, ": ", error.what());
  }
}

}  // namespace mxrt::cpu

// Attention in a half type, and its gradient, through cuDNN's fused kernels.

#include <limits>

#include "backend/cuda/aligned.h"
#include "backend/cuda/attention_graph.h"
#include "base/key.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "philox.inc"
    ""  // in this order
#include "draw.inc"
    ""
#include "attention.inc"
    ;

const ir::Attention& attention_of(const ir::Primitive& primitive) {
  const auto* gradient = std::get_if<ir::AttentionGradient>(&primitive);
  return gradient != nullptr ? gradient->forward : std::get<ir::Attention>(primitive);
}

AttentionProblem problem_of(const ir::Primitive& primitive, DType dtype, const Shape& query,
                            const Shape& key) {
  const ir::Attention& attention = attention_of(primitive);
  return {ir::is<ir::AttentionGradient>(primitive),
          attention.causal,
          attention.dropout,
          dtype,
          query[0],
          query[1],
          key[1],
          query[2],
          query[3]};
}

std::shared_ptr<const CudnnPlan> plan_for(Device& device, const AttentionProblem& p) {
  const std::string family = join_text("attention ", p.backward, p.causal, p.dtype, p.dropout, " ");
  std::string key = family;
  append_key(key, Ints{p.batch, p.queries, p.keys, p.heads, p.depth});
  return CudnnPlan::find(device, key, [&] {
    // No engine for the gradient can share its kernel.
    const bool shares = !p.backward;
    return CudnnPlan::build(
        device, describe_attention(p).operations,
        {.dtype = p.dtype, .may_compile = true, .family = shares ? family : ""});
  });
}

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(Device& device, const Step& step)
      : device_(&device),
        attention_(attention_of(std::get<ir::Primitive>(step.work))),
        problem_(problem_of(std::get<ir::Primitive>(step.work), step.outputs[0].dtype,
                            step.inputs[0].shape, step.inputs[1].shape)),
        plan_(plan_for(device, problem_)),
        slots_(describe_attention(problem_).slots),
        begin_(device.function(sized_alias(kVectorBytes) + kSource, "mxrt_attention_begin")),
        end_(device.function(sized_alias(kVectorBytes) + kSource, "mxrt_attention_end")),
        scale_(static_cast<float>(attention_.scale)),
        kept_share_(static_cast<float>(1 - attention_.dropout)),
        kept_factor_(1 / kept_share_) {
    for (const View* operand : step.operands())
      bytes_.push_back(operand->size() * size_of(operand->dtype));
    const auto reserve = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_, round_up(scratch_bytes_ + bytes, 256));
    };
    reserve(plan_->workspace_bytes());
    random_ = reserve(2 * kVectorBytes);
    query_lengths_ = reserve(problem_.batch * size_of(DType::kInt32));
    key_lengths_ = reserve(problem_.batch * size_of(DType::kInt32));
    if (!problem_.backward) return;
    row_sums_ = reserve(query_sums_bytes() / problem_.depth);
    query_sums_ = reserve(query_sums_bytes());
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  void run(const Launch& launch) const override {
    const AlignedOperands operands(*device_, launch.operands, bytes_);
    std::byte* const scratch = launch.scratch;
    device_->launch(begin_, grid_for(problem_.batch), operands[3], scratch + query_lengths_,
                    scratch + key_lengths_, scratch + random_, problem_.batch, problem_.queries,
                    problem_.keys, draws_of(*device_, launch, {attention_.stream}, 1));
    if (problem_.backward)
      cuMemsetD8Async(address_of(scratch + query_sums_), 0, query_sums_bytes(), device_->stream());
    std::vector<std::byte*> addresses;
    for (const Slot slot : slots_)
      addresses.push_back(static_cast<std::byte*>(address(slot, operands, scratch)));
    plan_->run(*device_, addresses, scratch);

    constexpr int64_t kBlocksForEachExample = 16;
    const int64_t row_bytes = problem_.heads * problem_.depth * size_of(problem_.dtype);
    device_->launch(end_, {problem_.batch, kBlocksForEachExample}, operands[3], operands.output(),
                    Long{problem_.backward ? 3 : 1}, problem_.queries, problem_.keys,
                    row_bytes / kVectorBytes);
    operands.deliver();
  }

 private:
  int64_t query_sums_bytes() const { return 2 * bytes_[0]; }

  void* address(Slot slot, const AlignedOperands& operands, std::byte* scratch) const {
    std::byte* const result = problem_.backward ? operands[5] : operands.output();
    switch (slot) {
        // clang-format off
      case Slot::kQuery: return operands[0];
      case Slot::kKey: return operands[1];
      case Slot::kValue: return operands[2];
      case Slot::kGradient: return operands[4];
      case Slot::kResult: return result;
      case Slot::kStatistics: return result + bytes_[0];
      case Slot::kToQuery: return operands.output();
      case Slot::kToKey: return operands.output() + bytes_[0];
      case Slot::kToValue: return operands.output() + bytes_[0] + bytes_[1];
      case Slot::kRowSums: return scratch + row_sums_;
      case Slot::kQuerySums: return scratch + query_sums_;
      case Slot::kQueryLengths: return scratch + query_lengths_;
      case Slot::kKeyLengths: return scratch + key_lengths_;
      case Slot::kSeed: return scratch + random_;
      case Slot::kOffset: return scratch + random_ + kVectorBytes;
      case Slot::kScale: return &scale_;
      case Slot::kKeptShare: return &kept_share_;
      case Slot::kKeptFactor: return &kept_factor_;
      default: return &hidden_score_;
        // clang-format on
    }
  }

  Device* device_;
  ir::Attention attention_;
  AttentionProblem problem_;
  std::shared_ptr<const CudnnPlan> plan_;
  std::vector<Slot> slots_;
  CUfunction begin_, end_;
  Ints bytes_;
  int64_t scratch_bytes_ = 0;
  // Places in the scratch.
  int64_t random_ = 0, query_lengths_ = 0, key_lengths_ = 0, row_sums_ = 0, query_sums_ = 0;
  // cuDNN only reads these, but takes no const.
  mutable float scale_, kept_share_, kept_factor_;
  mutable float hidden_score_ = -std::numeric_limits<float>::infinity();
};

}  // namespace

bool accepts_attention(Device& device, const ir::Node& node, const ir::Values& operands) {
  AttentionProblem problem =
      problem_of(node.primitive, node.type.dtype, operands[0].shape(), operands[1].shape());
  constexpr int kFirstCapability = 80;
  // NVIDIA warns of faults in the attention of 9.10.0 and 9.10.1.
  constexpr size_t kFirstCudnn = 91002;
  constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
  if (!is_half(problem.dtype) || device.capability() < kFirstCapability ||
      cudnnGetVersion() < kFirstCudnn ||
      problem.depth * size_of(problem.dtype) % kVectorBytes != 0 ||
      std::min(problem.queries, problem.keys) == 1 ||
      std::max(operands[0].size(), operands[1].size()) > kLargest)
    return false;
  // The gradient needs the forward kernel's notes, and both must drop the same shares.
  const bool needs_both = problem.backward || problem.dropout > 0;
  problem.backward = false;
  if (!plan_for(device, problem)) return false;
  problem.backward = true;
  return !needs_both || plan_for(device, problem);
}

std::unique_ptr<Kernel> make_attention(Device& device, const Step& step) {
  return std::make_unique<AttentionKernel>(device, step);
}

}  // namespace mxrt::cuda

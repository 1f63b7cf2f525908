// Attention in a half type, and its gradient, through cuDNN's fused kernels.

#include <algorithm>
#include <limits>

#include "backend/cuda/cudnn/aligned.h"
#include "backend/cuda/cudnn/attention_graph.h"
#include "backend/cuda/cudnn/plan.h"
#include "backend/cuda/settings.h"
#include "base/fallbacks.h"
#include "ir/attention.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "philox.inc"
    ""  // in this order
#include "draw.inc"
    ""
#include "attention.inc"
    ;

AttentionProblem problem_of(const ir::Primitive& primitive, DType dtype,
                            const std::vector<Shape>& operands) {
  const Shape& query = operands[0];
  const Shape& key = operands[1];
  const ir::Attention& attention = ir::attention_of(primitive);
  return {ir::is<ir::AttentionGradient>(primitive),
          settings().deterministic,
          attention.causal,
          attention.dropout,
          dtype,
          query[0],
          query[1],
          key[1],
          query[2],
          query[3],
          ir::has_bias(primitive, operands.size()) ? operands.back() : Shape()};
}

CudnnPlan::Choice choose(Device& device, const AttentionProblem& p) {
  // A kernel is compiled for one head size, and cuDNN would bind it to another without a word.
  const std::string family = join_text("attention ", p.backward, p.causal, p.dtype, p.dropout,
                                       Ints{p.heads, p.depth}, p.bias);
  return CudnnPlan::find(device,
                         {.work = "attention",
                          .name = join_text(family, Ints{p.batch, p.queries, p.keys}),
                          .dtype = p.dtype,
                          .may_compile = true,
                          // No engine for the gradient can share its kernel.
                          .family = p.backward ? "" : family},
                         [&] { return describe_attention(p).operations; });
}

/// Of each operand, and then of each result.
Ints bytes_of(const AttentionProblem& p) {
  const int64_t query = p.batch * p.queries * p.heads * p.depth * size_of(p.dtype);
  const int64_t key = query / p.queries * p.keys;
  const int64_t statistics = p.batch * p.queries * p.heads * size_of(DType::kFloat32);
  Ints bytes{query, key, key, p.batch * size_of(DType::kInt64)};
  if (p.backward) bytes.push_back(query);
  if (p.backward) bytes.insert(bytes.end(), {query, statistics});
  if (!p.bias.empty()) bytes.push_back(element_count(p.bias) * size_of(p.dtype));
  const Ints results = p.backward ? Ints{query, key, key} : Ints{query, statistics};
  bytes.insert(bytes.end(), results.begin(), results.end());
  return bytes;
}

class AttentionKernel final : public LibraryKernel {
 public:
  AttentionKernel(Device& device, const ir::Attention& attention, const AttentionProblem& problem,
                  CudnnPlan::Pointer plan)
      : device_(&device),
        attention_(attention),
        problem_(problem),
        plan_(std::move(plan)),
        slots_(describe_attention(problem_).slots),
        begin_(device.function(sized_alias(kVectorBytes) + kSource, "mxrt_attention_begin")),
        end_(device.function(sized_alias(kVectorBytes) + kSource, "mxrt_attention_end")),
        bytes_(bytes_of(problem)),
        scale_(static_cast<float>(attention_.scale)),
        kept_rate_(static_cast<float>(1 - attention_.dropout)),
        kept_factor_(1 / kept_rate_) {
    const auto reserve = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_, round_up(scratch_bytes_ + bytes, 256));
    };
    reserve(plan_->workspace_bytes());
    random_ = reserve(2 * kVectorBytes);
    query_lengths_ = reserve(problem_.batch * size_of(DType::kInt32));
    key_lengths_ = reserve(problem_.batch * size_of(DType::kInt32));
    if (!problem_.backward) return;
    row_sums_ = reserve(query_sums_bytes() / problem_.depth);
    if (!problem_.deterministic) query_sums_ = reserve(query_sums_bytes());
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  std::unique_ptr<LibraryKernel> successor(const Step& step) const override {
    plan_->give_up(*device_);
    return make_attention(*device_, step);
  }

  /// Runs once on zeros, and throws if that fails.
  void try_out() const {
    const int64_t largest = std::ranges::max(bytes_);
    const Loan zeros(*device_, largest);
    const Loan scratch(*device_, scratch_bytes_);
    cuMemsetD8Async(address_of(zeros.data()), 0, largest, device_->stream());
    std::vector<std::byte*> operands(bytes_.size() - output_count(), zeros.data());
    std::list<Loan> outputs;
    while (operands.size() < bytes_.size())
      operands.push_back(outputs.emplace_back(*device_, bytes_[operands.size()]).data());
    run({operands, scratch.data(), {}});
  }

  void run(const Launch& launch) const override {
    const AlignedOperands operands(*device_, launch.operands, bytes_, output_count());
    std::byte* const scratch = launch.scratch;
    device_->launch(begin_, grid_for(problem_.batch), operands[3], scratch + query_lengths_,
                    scratch + key_lengths_, scratch + random_, problem_.batch, problem_.queries,
                    problem_.keys, draws_of(*device_, launch, {attention_.stream}, 1));
    if (problem_.backward && !problem_.deterministic)
      cuMemsetD8Async(address_of(scratch + query_sums_), 0, query_sums_bytes(), device_->stream());
    std::vector<std::byte*> addresses;
    for (const Slot slot : slots_)
      addresses.push_back(static_cast<std::byte*>(address(slot, operands, scratch)));
    plan_->run(*device_, addresses, scratch);

    constexpr int64_t kBlocksForEachExample = 16;
    const int64_t row_bytes = problem_.heads * problem_.depth * size_of(problem_.dtype);
    std::byte* const none = nullptr;
    device_->launch(end_, {problem_.batch, kBlocksForEachExample}, operands[3], operands.output(0),
                    problem_.backward ? operands.output(1) : none,
                    problem_.backward ? operands.output(2) : none, problem_.queries, problem_.keys,
                    row_bytes / kVectorBytes);
    operands.deliver();
  }

 private:
  size_t output_count() const { return problem_.backward ? 3 : 2; }
  int64_t query_sums_bytes() const { return 2 * bytes_[0]; }

  void* address(Slot slot, const AlignedOperands& operands, std::byte* scratch) const {
    const size_t inputs = bytes_.size() - output_count();
    const size_t result = problem_.backward ? 5 : inputs;
    switch (slot) {
        // clang-format off
      case Slot::kQuery: return operands[0];
      case Slot::kKey: return operands[1];
      case Slot::kValue: return operands[2];
      case Slot::kGradient: return operands[4];
      case Slot::kBias: return operands[inputs - 1];
      case Slot::kResult: return operands[result];
      case Slot::kStatistics: return operands[result + 1];
      case Slot::kToQuery: return operands.output(0);
      case Slot::kToKey: return operands.output(1);
      case Slot::kToValue: return operands.output(2);
      case Slot::kRowSums: return scratch + row_sums_;
      case Slot::kQuerySums: return scratch + query_sums_;
      case Slot::kQueryLengths: return scratch + query_lengths_;
      case Slot::kKeyLengths: return scratch + key_lengths_;
      case Slot::kSeed: return scratch + random_;
      case Slot::kOffset: return scratch + random_ + kVectorBytes;
      case Slot::kScale: return &scale_;
      case Slot::kKeptRate: return &kept_rate_;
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
  mutable float scale_, kept_rate_, kept_factor_;
  mutable float hidden_score_ = -std::numeric_limits<float>::infinity();
};

/// The limits of NVIDIA's own front end. cuDNN builds plans past some of them.
Objection object_to_sizes(const Device& device, const AttentionProblem& p) {
  constexpr int kAmpere = 80;
  constexpr int kHopper = 90;
  constexpr int kBlackwell = 100;
  constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
  const size_t version = cudnnGetVersion();
  const bool goes_deep = device.capability() == kHopper || (!p.backward && version >= 91000);
  const int64_t deepest = goes_deep ? 256 : 128;
  if (device.capability() < kAmpere) return "cuDNN's attention needs compute capability 8.0";
  // NVIDIA warns of faults in the last two.
  if (version < 90800 || version == 91000 || version == 91001)
    return "attention needs cuDNN 9.8 or later, other than 9.10.0 and 9.10.1";
  if (!is_half(p.dtype)) return "cuDNN's attention needs float16 or bfloat16";
  if (p.depth * size_of(p.dtype) % kVectorBytes != 0 || p.depth > deepest)
    return join_text("cuDNN needs a head size that is a multiple of 8, up to ", deepest);
  if (std::min(p.queries, p.keys) == 1) return "there is only one query or key";
  if (std::max(p.batch, p.heads) > kLargestBatch ||
      p.batch * std::max(p.queries, p.keys) * p.heads * p.depth > kLargest)
    return "it is too large for cuDNN";
  if (p.backward && p.deterministic && device.capability() >= kBlackwell)
    return "on this GPU, cuDNN's gradient does not repeat exactly";
  return "";
}

/// Once a forward pass has dropped probabilities, nothing else can take over its gradient. So with
/// dropout, plans are tried before they are relied on.
Objection object_to_plans(Device& device, const ir::Attention& attention,
                          const AttentionProblem& problem) {
  if (Objection objection = object_to_sizes(device, problem); !objection.empty()) return objection;
  while (true) {
    const auto [plan, objection] = choose(device, problem);
    if (!plan || problem.dropout == 0 || plan->has_run()) return objection;
    try {
      AttentionKernel(device, attention, problem, plan).try_out();
    } catch (const LibraryError& error) {
      count_fallback("attention", kNextPlan, error.what());
      plan->give_up(device);
    }
  }
}

}  // namespace

Objection object_to_attention(Device& device, const ir::Node& node, const ir::Values& operands) {
  std::vector<Shape> shapes;
  for (const ir::Value operand : operands) shapes.push_back(operand.shape());
  const ir::Attention& attention = ir::attention_of(node.primitive);
  AttentionProblem problem = problem_of(node.primitive, node.type.dtype, shapes);
  // The gradient needs the forward kernel's statistics, and both must drop the same probabilities.
  const bool needs_both = problem.backward || problem.dropout > 0;
  problem.backward = false;
  const Objection to_forward = object_to_plans(device, attention, problem);
  problem.backward = true;
  return to_forward.empty() && needs_both ? object_to_plans(device, attention, problem)
                                          : to_forward;
}

std::unique_ptr<LibraryKernel> make_attention(Device& device, const Step& step) {
  const auto& primitive = step.primitive();
  std::vector<Shape> shapes;
  for (const View& input : step.inputs) shapes.push_back(input.shape);
  const AttentionProblem problem = problem_of(primitive, step.outputs[0].dtype, shapes);
  CudnnPlan::Pointer plan = choose(device, problem).plan;
  if (!plan) return nullptr;
  return std::make_unique<AttentionKernel>(device, ir::attention_of(primitive), problem,
                                           std::move(plan));
}

}  // namespace mxrt::cuda

#pragma once

// The kernels of cuDNN and cuBLASLt, and what happens when they fail to run.

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

/// Its `run` throws a LibraryError if the library turns the call down.
class LibraryKernel : public Kernel {
 public:
  /// For after such an error: the same step by the library's next plan, or null if it has none.
  virtual std::unique_ptr<LibraryKernel> successor(const Step& /*step*/) const { return nullptr; }
};

/// Why the library should not be given a node. Empty if it should.
using Objection = std::string;

// Each `make_*` gives null if the library turns out to have no plan for the step.

Objection object_to_matmul(const ir::Values& operands);
std::unique_ptr<LibraryKernel> make_matmul(Device& device, const Step& step);
/// A convolution or either of its gradients.
Objection object_to_convolution(Device& device, const ir::Node& node, const ir::Values& operands);
std::unique_ptr<LibraryKernel> make_convolution(Device& device, const Step& step);
/// Pool or PoolGradient.
Objection object_to_pool(const ir::Node& node, const ir::Values& operands);
std::unique_ptr<LibraryKernel> make_pool(Device& device, const Step& step);
/// Attention or AttentionGradient.
Objection object_to_attention(Device& device, const ir::Node& node, const ir::Values& operands);
std::unique_ptr<LibraryKernel> make_attention(Device& device, const Step& step);
/// Recurrence or RecurrenceGradient.
Objection object_to_recurrence(Device& device, const ir::Node& node, const ir::Values& operands);
std::unique_ptr<LibraryKernel> make_recurrence(Device& device, const Step& step);

using LibraryKernelMaker = std::function<std::unique_ptr<LibraryKernel>()>;
/// Runs what `make` gives. When that fails it goes on to its successors, and at last to the
/// decomposition.
std::unique_ptr<Kernel> with_fallbacks(Device& device, const Step& step,
                                       const LibraryKernelMaker& make);

/// How a stable weight is packed for cuDNN.
View channels_last(View view);

/// The words for `count_fallback`.
constexpr std::string_view kDecomposed = "decomposed into simpler kernels";
constexpr std::string_view kNextPlan = "the library's next plan";
constexpr std::string_view kSeparatePostOps = "bias, residual and ReLU in a kernel of their own";
constexpr std::string_view kHasFallenBack = "one of its steps has fallen back, and borrows memory";

/// No grid has more blocks along its second and third axes, where the libraries put a batch.
constexpr int64_t kLargestBatch = 65535;

}  // namespace mxrt::cuda

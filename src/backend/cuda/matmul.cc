// Matrix products through cuBLASLt. It is column-major, so it is given the transposed product: its
// A is our b, and its B our a.

#include <algorithm>
#include <limits>
#include <numeric>

#include "backend/cuda/installation.h"
#include "backend/cuda/library_kernel.h"
#include "backend/cuda/settings.h"
#include "base/fallbacks.h"
#include "compiler/schedule/matrices.h"

namespace mxrt::cuda {
namespace {

using Description = Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;
using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

constexpr int64_t kLargestSize = std::numeric_limits<int32_t>::max();
constexpr uint64_t kWorkspaceLimit = uint64_t{32} << 20;  // what NVIDIA advises from Hopper on

template <class Setter, class Handle, class Attribute, class T>
void set(const Setter& setter, const Handle& handle, Attribute attribute, T value) {
  setter(handle.get(), attribute, static_cast<const void*>(&value), sizeof(T));
}

cudaDataType_t data_type(DType dtype) {
  if (dtype == DType::kFloat16) return CUDA_R_16F;
  if (dtype == DType::kBfloat16) return CUDA_R_16BF;
  return dtype == DType::kFloat64 ? CUDA_R_64F : CUDA_R_32F;
}

cublasComputeType_t compute_type(DType dtype, bool exact) {
  if (dtype == DType::kFloat64) return CUBLAS_COMPUTE_64F;
  return dtype == DType::kFloat32 && settings().tf32 && !exact ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                               : CUBLAS_COMPUTE_32F;
}

/// Throws for a failure that no other plan would mend.
void require_fitting_driver(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_NOT_INITIALIZED) return;
  const std::string advice = advice_on_cublas();
  require(advice.empty(), "cuBLASLt failed with ", explain(status), ". ", advice);
}

std::unique_ptr<LibraryKernel> make_after(int failures, Device& device, const Step& step);

class MatMulKernel final : public LibraryKernel {
 public:
  /// It passes over as many of the heuristics' choices as have failed.
  MatMulKernel(Device& device, const Step& step, int failures)
      : device_(&device),
        failures_(failures),
        exact_(std::get<ir::MatMul>(step.primitive()).exact),
        post_ops_(PostOps::of(step)),
        operand_dtype_(step.inputs[0].dtype),
        output_(step.outputs[0]),
        a_(step.inputs[0]),
        b_(step.inputs[1]),
        batch_(output_.shape.begin(), output_.shape.end() - 2) {
    choose_batch();
    layout_a_ = layout(step.inputs[0], a_);
    layout_b_ = layout(step.inputs[1], b_);
    layout_out_ = layout(output_, compiler::Matrices(output_));
    aligned_ = choose_method(kVectorBytes, kWorkspaceLimit);
  }

  bool has_method() const { return aligned_.has_value(); }

  int64_t scratch_bytes() const override {
    return aligned_ ? static_cast<int64_t>(aligned_->choice.workspaceSize) : 0;
  }

  std::unique_ptr<LibraryKernel> successor(const Step& step) const override {
    return make_after(failures_ + 1, *device_, step);
  }

  void run(const Launch& launch) const override {
    const int64_t element = size_of(operand_dtype_);
    const int64_t matrix = element_count(output_.shape, std::ssize(batch_), output_.rank());
    std::byte* bias = post_ops_.bias ? launch.operands[2] : nullptr;
    for (const int64_t i : starts()) {
      const std::byte* a = launch.operands[0] + a_.offset(batch_, i) * element;
      const std::byte* b = launch.operands[1] + b_.offset(batch_, i) * element;
      std::byte* out = launch.operands.back() + i * matrix * size_of(output_.dtype);
      const std::byte* residual = post_ops_.residual ? launch.operands.end()[-2] : out;
      const bool aligned = is_aligned(a) && is_aligned(b) && is_aligned(out) &&
                           is_aligned(residual) && is_aligned(bias);
      if (!aligned && !unaligned_) unaligned_ = choose_method(element, scratch_bytes());
      const std::optional<Method>& chosen = aligned ? aligned_ : unaligned_;
      if (!chosen) throw LibraryError("cuBLASLt has no kernel for operands that are not aligned");
      const Method& method = *chosen;

      if (post_ops_.bias && !method.add_bias)
        set(cublasLtMatmulDescSetAttribute, method.description, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
            bias);
      const cublasStatus_t status = cublasLtMatmul.attempt(
          device_->cublas(), method.description.get(), scale(true), b, layout_b_.get(), a,
          layout_a_.get(), scale(post_ops_.residual), residual, layout_out_.get(), out,
          layout_out_.get(), &method.choice.algo, launch.scratch, method.choice.workspaceSize,
          device_->stream());
      require_fitting_driver(status);
      if (status != CUBLAS_STATUS_SUCCESS)
        throw LibraryError("cublasLtMatmul failed: " + explain(status));
      if (method.add_bias)
        method.add_bias->run({std::array{out, bias, out}, nullptr, launch.arguments});
    }
  }

 private:
  struct Method {
    Description description;
    cublasLtMatmulHeuristicResult_t choice{};
    /// Where the library has no kernel that does so itself.
    std::unique_ptr<Kernel> add_bias;
  };

  /// 1 or 0, in the type that the sums have.
  const void* scale(bool one) const {
    static constexpr std::array kSingles{0.0F, 1.0F};
    static constexpr std::array kDoubles{0.0, 1.0};
    if (output_.dtype == DType::kFloat64) return &kDoubles[one ? 1 : 0];
    return &kSingles[one ? 1 : 0];
  }

  /// A run is the last batch axes, as far as a single stride steps through them. One call takes a
  /// whole run, unless that is too long.
  void choose_batch() {
    for (int64_t axis = std::ssize(batch_) - 1; axis >= 0; --axis) {
      const auto continues = [&](const compiler::Matrices& operand) {
        const int64_t stride = operand.batch_strides[axis];
        return stride >= 0 && (run_ == 1 || stride == operand.offset(batch_, 1) * run_);
      };
      if (batch_[axis] > 1 && !(continues(a_) && continues(b_))) break;
      run_ *= batch_[axis];
    }
    together_ = ceil_div(run_, ceil_div(run_, kLargestBatch));
  }

  /// The first matrix of each call. All calls are of one size, so a run's last may repeat some.
  Ints starts() const {
    Ints all;
    for (int64_t first = 0; first < element_count(batch_); first += run_) {
      for (int64_t done = 0; done < run_; done += together_)
        all.push_back(first + std::min(done, run_ - together_));
    }
    return all;
  }

  Layout layout(const View& view, const compiler::Matrices& matrices) const {
    const int64_t rows = view.shape[view.rank() - 2];
    const int64_t columns = view.shape.back();
    Layout layout(output_of(cublasLtMatrixLayoutCreate, data_type(view.dtype),
                            matrices.transposed ? rows : columns,
                            matrices.transposed ? columns : rows, matrices.leading));
    if (together_ > 1) {
      set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
          static_cast<int32_t>(together_));
      set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          matrices.offset(batch_, 1));
    }
    return layout;
  }

  /// What every matrix of a batch has, if the first has `alignment`.
  uint32_t batch_alignment(const compiler::Matrices& matrices, DType dtype,
                           int64_t alignment) const {
    const int64_t stride = together_ > 1 ? matrices.offset(batch_, 1) * size_of(dtype) : 0;
    return static_cast<uint32_t>(std::gcd(std::max(alignment, size_of(dtype)), stride));
  }

  std::optional<Method> find_method(int64_t alignment, uint64_t workspace, bool with_bias) const {
    Method method{
        Description(output_of(cublasLtMatmulDescCreate, compute_type(operand_dtype_, exact_),
                              data_type(widened(output_.dtype)))),
        {},
        nullptr};
    const auto describe = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      set(cublasLtMatmulDescSetAttribute, method.description, attribute, value);
    };
    describe(CUBLASLT_MATMUL_DESC_TRANSA, b_.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    describe(CUBLASLT_MATMUL_DESC_TRANSB, a_.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (with_bias) describe(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);

    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference(
        output_of(cublasLtMatmulPreferenceCreate));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      set(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace);
    // The other schemes keep partial sums in the output's type, which may be a half type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    const uint32_t output_alignment =
        batch_alignment(compiler::Matrices(output_), output_.dtype, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
           batch_alignment(b_, operand_dtype_, alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
           batch_alignment(a_, operand_dtype_, alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, output_alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, output_alignment);

    int found = 0;
    std::vector<cublasLtMatmulHeuristicResult_t> choices(failures_ + 1);
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic.attempt(
        device_->cublas(), method.description.get(), layout_b_.get(), layout_a_.get(),
        layout_out_.get(), layout_out_.get(), preference.get(), failures_ + 1, choices.data(),
        &found);
    require_fitting_driver(status);
    if (status != CUBLAS_STATUS_SUCCESS || found <= failures_) return std::nullopt;
    method.choice = choices.back();
    return method;
  }

  std::optional<Method> choose_method(int64_t alignment, uint64_t workspace) const {
    std::optional<Method> method;
    // No preference tells the heuristics of a bias that is not aligned.
    if (post_ops_.bias && alignment == kVectorBytes)
      method = find_method(alignment, workspace, true);
    if (!method) {
      method = find_method(alignment, workspace, false);
      if (method && post_ops_.bias) {
        count_fallback("matmul", kSeparatePostOps, "cuBLASLt has no kernel that adds this bias");
        method->add_bias = make_post_ops(*device_, output_, {.bias = true});
      }
    }
    return method;
  }

  Device* device_;
  int failures_;
  bool exact_;
  PostOps post_ops_;
  DType operand_dtype_;
  View output_;
  compiler::Matrices a_;
  compiler::Matrices b_;
  Shape batch_;
  int64_t run_ = 1;
  int64_t together_ = 1;
  Layout layout_a_;
  Layout layout_b_;
  Layout layout_out_;
  std::optional<Method> aligned_;
  mutable std::optional<Method> unaligned_;
};

std::unique_ptr<LibraryKernel> make_after(int failures, Device& device, const Step& step) {
  constexpr int kMostFailures = 8;
  auto kernel = std::make_unique<MatMulKernel>(device, step, failures);
  return kernel->has_method() && failures < kMostFailures ? std::move(kernel) : nullptr;
}

}  // namespace

Objection object_to_matmul(const ir::Values& operands) {
  const int64_t largest =
      std::max({operands[0].size(-2), operands[1].size(-2), operands[1].size(-1)});
  return largest > kLargestSize ? "it is too large for cuBLASLt" : "";
}

std::unique_ptr<LibraryKernel> make_matmul(Device& device, const Step& step) {
  return make_after(0, device, step);
}

}  // namespace mxrt::cuda

// float32 goes to oneDNN, float64 to OpenBLAS. Neither call has a set-up cost.

#include <atomic>

#include "backend/cpu/gemm/sgemm.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "base/blas.h"
#include "compiler/schedule/matrices.h"

namespace mxrt::cpu {
namespace {

using compiler::Matrices;

class MatMulKernel final : public Kernel {
 public:
  explicit MatMulKernel(const Step& step)
      : a_(step.inputs[0]),
        b_(step.inputs[1]),
        batch_(step.outputs[0].shape.begin(), step.outputs[0].shape.end() - 2),
        rows_(step.outputs[0].shape[batch_.size()]),
        columns_(step.outputs[0].shape.back()),
        depth_(step.inputs[0].shape.back()),
        count_(element_count(batch_)),
        single_(step.outputs[0].dtype == DType::kFloat32),
        threads_(threads_for(step.outputs[0].size() * ceil_div(depth_, 8))) {}

  void run(const Launch& launch) const override {
    if (single_) {
      run_single(launch);
    } else {
      run_double(launch);
    }
  }

 private:
  void run_single(const Launch& launch) const {
    std::atomic<bool> failed = false;
    // oneDNN spreads one product over the team, unless it is called from inside the team.
    const bool by_batch = count_ % threads_ == 0 || count_ >= int64_t{4} * threads_;
    parallel_ranges(count_, by_batch ? threads_ : 1, [&](int64_t begin, int64_t end, int /*part*/) {
      for (int64_t i = begin; i < end; ++i) {
        const bool succeeded =
            sgemm(a_.transposed ? 'T' : 'N', b_.transposed ? 'T' : 'N', rows_, columns_, depth_, 1,
                  launch.operand<float>(0) + a_.offset(batch_, i), a_.leading,
                  launch.operand<float>(1) + b_.offset(batch_, i), b_.leading, 0,
                  launch.operand<float>(2) + i * rows_ * columns_, columns_);
        if (!succeeded) failed = true;
      }
    });
    require(!failed, "oneDNN could not multiply matrices of shapes ", Shape{rows_, depth_}, " and ",
            Shape{depth_, columns_});
  }

  /// OpenBLAS is held to one thread, since its own would compete with the team. The team splits
  /// rows.
  void run_double(const Launch& launch) const {
    static const bool kHeld = (MXRT_BLAS(openblas_set_num_threads)(1), true);
    static_cast<void>(kHeld);
    parallel_ranges(count_ * rows_, threads_, [&](int64_t begin, int64_t end, int /*part*/) {
      while (begin < end) {
        const int64_t i = begin / rows_;
        const int64_t row = begin % rows_;
        const int64_t rows = std::min(rows_ - row, end - begin);
        MXRT_BLAS(cblas_dgemm)(
            CblasRowMajor, a_.transposed ? CblasTrans : CblasNoTrans,
            b_.transposed ? CblasTrans : CblasNoTrans, static_cast<blasint>(rows),
            static_cast<blasint>(columns_), static_cast<blasint>(depth_), 1,
            launch.operand<double>(0) + a_.offset(batch_, i) +
                row * (a_.transposed ? 1 : a_.leading),
            static_cast<blasint>(a_.leading), launch.operand<double>(1) + b_.offset(batch_, i),
            static_cast<blasint>(b_.leading), 0, launch.operand<double>(2) + begin * columns_,
            static_cast<blasint>(columns_));
        begin += rows;
      }
    });
  }

  Matrices a_;
  Matrices b_;
  Shape batch_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  int64_t count_;
  bool single_;
  int threads_;
};

}  // namespace

std::unique_ptr<Kernel> make_matmul(const Step& step) {
  const int64_t widest =
      std::max(Matrices(step.inputs[0]).leading, Matrices(step.inputs[1]).leading);
  require(step.outputs[0].dtype == DType::kFloat32 || widest <= std::numeric_limits<blasint>::max(),
          "the rows of a float64 matrix must lie fewer than 2^31 elements apart");
  return std::make_unique<MatMulKernel>(step);
}

}  // namespace mxrt::cpu

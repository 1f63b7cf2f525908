// Products through oneDNN's matmul primitive, which takes bfloat16 and makes code for each shape.

#include "backend/cpu/backend.h"
#include "backend/cpu/onednn/routine.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"
#include "compiler/schedule/matrices.h"

namespace mxrt::cpu {
namespace {

/// For a matrix with gaps between its lines, oneDNN falls back on a slower product, which in
/// bfloat16 also turns infinities into NaN. So the gaps are closed first.
class Operand {
 public:
  explicit Operand(const View& view) {
    const compiler::Matrices matrices(view);
    const int64_t length = view.shape[matrices.transposed ? 0 : 1];
    layout_ = {view.shape, view.dtype == DType::kFloat32 ? kFloat : dnnl::memory::data_type::bf16,
               matrices.transposed ? Ints{1, length} : Ints{length, 1}};
    lines_ = view.shape[matrices.transposed ? 1 : 0];
    line_bytes_ = length * size_of(view.dtype);
    stride_bytes_ = matrices.leading * size_of(view.dtype);
  }

  const Layout& layout() const { return layout_; }
  int64_t copy_bytes() const {
    return stride_bytes_ == line_bytes_ ? 0 : round_up(lines_ * line_bytes_, kAlignment);
  }
  std::byte* without_gaps(std::byte* data, std::byte* room) const {
    if (copy_bytes() == 0) return data;
    parallel_ranges(lines_, threads_for(copy_bytes() / 16),
                    [&](int64_t begin, int64_t end, int /*part*/) {
                      for (int64_t i = begin; i < end; ++i)
                        std::copy_n(data + i * stride_bytes_, line_bytes_, room + i * line_bytes_);
                    });
    return room;
  }

 private:
  static constexpr int64_t kAlignment = 64;

  Layout layout_;
  int64_t lines_, line_bytes_, stride_bytes_;
};

}  // namespace

bool has_bfloat16() {
  constexpr unsigned kNeeded = dnnl_cpu_isa_avx512_core_bf16;
  return (dnnl_get_effective_cpu_isa() & kNeeded) == kNeeded;
}

std::unique_ptr<Kernel> make_generated_matmul(const Step& step) {
  const Operand a(step.inputs[0]);
  const Operand b(step.inputs[1]);
  const Layout result = Operand(step.outputs[0]).layout();
  const Routine product(
      dnnl::matmul::primitive_desc(engine(), a.layout(), b.layout(), result, with_own_scratch()));
  const int64_t copies = a.copy_bytes() + b.copy_bytes();
  const auto run = [=](const Launch& launch) {
    tally(Tally::kOneDnnMatmul);
    product.run({{DNNL_ARG_SRC, a.layout(), a.without_gaps(launch.operands[0], launch.scratch)},
                 {DNNL_ARG_WEIGHTS, b.layout(),
                  b.without_gaps(launch.operands[1], launch.scratch + a.copy_bytes())},
                 {DNNL_ARG_DST, result, launch.operands[2]}},
                launch.scratch + copies);
  };
  return kernel_from(run, copies + product.scratch_bytes());
}

}  // namespace mxrt::cpu

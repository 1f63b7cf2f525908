// Products through oneDNN's matmul primitive, which takes bfloat16 and makes code for each shape.

#include "backend/cpu/backend.h"
#include "backend/cpu/onednn.h"
#include "compiler/matrices.h"

namespace mxrt::cpu {
namespace {

Layout layout_of(const View& view) {
  const compiler::Matrices matrices(view);
  const Ints strides = matrices.transposed ? Ints{1, matrices.leading} : Ints{matrices.leading, 1};
  return {view.shape, view.dtype == DType::kFloat32 ? kFloat : dnnl::memory::data_type::bf16,
          strides};
}

}  // namespace

bool has_bfloat16() {
  constexpr unsigned kNeeded = dnnl_cpu_isa_avx512_core_bf16;
  return (dnnl_get_effective_cpu_isa() & kNeeded) == kNeeded;
}

std::unique_ptr<Kernel> make_generated_matmul(const Step& step) {
  const dnnl::matmul::primitive_desc choice(engine(), layout_of(step.inputs[0]),
                                            layout_of(step.inputs[1]), layout_of(step.outputs[0]),
                                            with_own_scratch());
  const auto run = [product = dnnl::matmul(choice), a = choice.src_desc(),
                    b = choice.weights_desc(), result = choice.dst_desc(),
                    scratch = choice.scratchpad_desc()](const Launch& launch) {
    execute(product, {{DNNL_ARG_SRC, a, launch.operands[0]},
                      {DNNL_ARG_WEIGHTS, b, launch.operands[1]},
                      {DNNL_ARG_DST, result, launch.operands[2]},
                      {DNNL_ARG_SCRATCHPAD, scratch, launch.scratch}});
  };
  return kernel_from(run, static_cast<int64_t>(choice.scratchpad_desc().get_size()));
}

}  // namespace mxrt::cpu

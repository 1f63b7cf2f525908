#pragma once

// One factory for each family of kernels.

#include "compiler/backend.h"

namespace mxrt::cpu {

using compiler::Kernel;
using compiler::kernel_from;
using compiler::Launch;
using compiler::Step;
using compiler::View;

std::unique_ptr<Kernel> make_loop(const Step& step);
std::unique_ptr<Kernel> make_matmul(const Step& step);
/// Of two matrices: float32, or bfloat16 on a processor that `has_bfloat16`.
std::unique_ptr<Kernel> make_generated_matmul(const Step& step);
/// Attention or AttentionGradient, in float32.
std::unique_ptr<Kernel> make_attention(const Step& step, const ir::Primitive& primitive);
/// A convolution or either of its gradients.
std::unique_ptr<Kernel> make_convolution(const Step& step);
/// These give null for other primitives, and where oneDNN is the better choice.
std::unique_ptr<Kernel> try_panel_gemm(const Step& step, const ir::Primitive& primitive);
std::unique_ptr<Kernel> try_depthwise(const Step& step, const ir::Primitive& primitive);
std::unique_ptr<Kernel> try_winograd(const Step& step, const ir::Primitive& primitive);
std::unique_ptr<Kernel> try_im2col_gemm(const Step& step, const ir::Primitive& primitive);
std::unique_ptr<Kernel> try_im2col_gradient(const Step& step, const ir::Primitive& primitive);
/// Pool or PoolGradient.
std::unique_ptr<Kernel> make_pool(const Step& step);
/// Recurrence or RecurrenceGradient, in float32.
std::unique_ptr<Kernel> make_recurrence(const Step& step, const ir::Primitive& primitive);
std::unique_ptr<Kernel> make_gather(const Step& step);
std::unique_ptr<Kernel> make_scatter(const Step& step, ir::Combine combine);
std::unique_ptr<Kernel> make_arg_reduce(const Step& step, ir::Reducer reducer);
std::unique_ptr<Kernel> make_arg_sort(const Step& step, bool descending);
std::unique_ptr<Kernel> make_scan(const Step& step);
std::unique_ptr<Kernel> make_iota(const Step& step);
std::unique_ptr<Kernel> make_random(const Step& step, const ir::Random& random);

}  // namespace mxrt::cpu

#pragma once

// One factory for each family of kernels.

#include "backend/post_ops.h"

namespace mxrt::cpu {

using compiler::Kernel;
using compiler::kernel_from;
using compiler::Launch;
using compiler::Step;
using compiler::View;

std::unique_ptr<Kernel> make_loop(const Step& step);

/// Of float32 or float64.
std::unique_ptr<Kernel> make_matmul(const Step& step);
std::unique_ptr<Kernel> make_tiny_matmul(const Step& step);
/// For a large matrix and one vector, on either side.
bool suits_gemv(const Step& step);
std::unique_ptr<Kernel> make_gemv(const Step& step);
/// Of two matrices: float32, or bfloat16 on a processor that `has_bfloat16`.
std::unique_ptr<Kernel> make_generated_matmul(const Step& step);
/// Of two float32 matrices, with post-ops.
std::unique_ptr<Kernel> make_panel_gemm(const Step& step);

// Convolutions are float32. select.cc says which shapes each kernel takes.

struct Im2col;
/// These three take a convolution or either of its gradients.
std::unique_ptr<Kernel> make_onednn_convolution(const Step& step);
std::unique_ptr<Kernel> make_winograd(const Step& step);
std::unique_ptr<Kernel> make_grouped(const Step& step);
/// Its vectors have so many lanes, and must hold whole groups.
int64_t grouped_lanes(int64_t channels);
std::unique_ptr<Kernel> make_im2col_gemm(const Step& step, const Im2col& im2col);
std::unique_ptr<Kernel> make_im2col_data_gradient(const Im2col& im2col);
std::unique_ptr<Kernel> make_im2col_weight_gradient(const Im2col& im2col);
/// How many the last two use.
int threads_for_gradient(const Im2col& im2col);
/// For an image that already is its im2col matrix.
std::unique_ptr<Kernel> make_pointwise_data_gradient(const Step& step, const Im2col& im2col);
std::unique_ptr<Kernel> make_pointwise_weight_gradient(const Im2col& im2col);

// These three take the primitive or its gradient.
std::unique_ptr<Kernel> make_pool(const Step& step);
std::unique_ptr<Kernel> make_recurrence(const Step& step);
std::unique_ptr<Kernel> make_attention(const Step& step);

std::unique_ptr<Kernel> make_gather(const Step& step);
std::unique_ptr<Kernel> make_scatter(const Step& step, ir::Combine combine);
std::unique_ptr<Kernel> make_arg_reduce(const Step& step, ir::Reducer reducer);
std::unique_ptr<Kernel> make_arg_sort(const Step& step, bool descending);
std::unique_ptr<Kernel> make_scan(const Step& step);
std::unique_ptr<Kernel> make_iota(const Step& step);
std::unique_ptr<Kernel> make_random(const Step& step, const ir::Random& random);

}  // namespace mxrt::cpu

#include "backend/cpu/select.h"

#include <limits>

#include "backend/cpu/activation.h"
#include "backend/cpu/backend.h"
#include "backend/cpu/conv/im2col.h"
#include "backend/cpu/gemm/block_gemm.h"
#include "backend/cpu/int8/kernels.h"
#include "compiler/schedule/matrices.h"
#include "ir/integers.h"

namespace mxrt::cpu {
namespace {

using Pointer = std::unique_ptr<Kernel>;

Pointer by(std::string_view method, Pointer kernel) {
  kernel->method = method;
  return kernel;
}

bool has_avx512() { return current_isa() == Isa::kAvx512; }

/// `from` is what is transformed in tiles, and `to` is the other image.
bool suits_winograd(const Step& step, const ir::Convolving auto& c, const Shape& from,
                    const Shape& to) {
  const ir::Window& window = c.window;
  if (current_isa() == Isa::kBaseline || c.groups != 1 || window.size != Ints{3, 3} ||
      window.stride != Ints{1, 1} || window.dilation != Ints{1, 1})
    return false;
  constexpr int64_t kSide = 4;
  const int64_t tiles = ceil_div(to[2], kSide) * ceil_div(to[3], kSide);
  // The transforms must be small beside the products, and each weight be used for enough tiles.
  const bool pays = std::min(from[1], to[1]) >= 16 && from[1] * to[1] >= 1024 &&
                    to[0] * tiles >= (step.packed_weight ? 12 : 24) &&
                    2 * to[2] * to[3] >= tiles * kSide * kSide;
  return pays && from[1] % (panel_width() / 2) == 0 && to[1] % panel_width() == 0;
}

/// oneDNN fills its vectors from one group, and takes depthwise gradients the slow way.
bool suits_grouped(const Step& step, const ir::Convolving auto& c, const Shape& x, const Shape& y) {
  const int64_t group = x[1] / c.groups;
  const int64_t lanes = grouped_lanes(x[1]);
  return current_isa() != Isa::kBaseline && x[1] == y[1] && x.size() <= 4 && x[1] >= lanes &&
         group < lanes && lanes % group == 0 && !PostOps::of(step).residual;
}

bool has_im2col(const ir::Convolving auto& c) { return c.groups == 1 && c.window.size.size() == 2; }

/// On AVX-512, oneDNN's kernels are faster for most shapes.
bool prefers_im2col() { return current_isa() == Isa::kAvx2; }

/// On AVX-512, our 1x1 convolutions for inference beat oneDNN's only where the channels are not
/// multiples of 64, or where its second pass for the ReLU is dear: over the wide end of a block.
bool wins_as_pointwise(const Step& step, const ir::Convolution& c) {
  const Shape& weight = step.inputs[1].shape;
  const PostOps post = PostOps::of(step);
  return has_avx512() && step.packed_weight && c.window.size == Ints{1, 1} &&
         (weight[0] % 64 != 0 || weight[1] % 64 != 0 || post.ceiling > 0 ||
          (post.relu && post.residual) || Activation(step));
}

Pointer select_forward(const Step& step, const ir::Convolution& c) {
  const Shape& x = step.inputs[0].shape;
  const Shape& y = step.outputs[0].shape;
  if (suits_winograd(step, c, x, y)) return by("Winograd", make_winograd(step));
  if (suits_grouped(step, c, x, y)) return by("grouped", make_grouped(step));
  if (has_im2col(c) && current_isa() != Isa::kBaseline) {
    // Short runs cost more to copy than they gain. oneDNN is at its worst with few channels.
    const int64_t run = x[1] * (c.window.dilation[1] == 1 ? c.window.size[1] : 1);
    if (x[1] < 8 ? run >= 8 : prefers_im2col() || wins_as_pointwise(step, c))
      return by("im2col", make_im2col_gemm(step, {c.window, x, y}));
  }
  return by("oneDNN", make_onednn_convolution(step));
}

Pointer select_data_gradient(const Step& step, const ir::ConvolutionDataGradient& c) {
  const Shape& x = step.outputs[0].shape;
  const Shape& y = step.inputs[0].shape;
  if (suits_winograd(step, c, y, x)) return by("Winograd", make_winograd(step));
  if (suits_grouped(step, c, x, y)) return by("grouped", make_grouped(step));
  if (has_im2col(c)) {
    const Im2col im2col{c.window, x, y};
    if (prefers_im2col() && im2col.is_image())
      return by("panel GEMM", make_pointwise_data_gradient(step, im2col));
    // On AVX-512, oneDNN loses only where the convolution shrinks the image, or where the channels
    // would leave most lanes empty.
    const bool shrinks = 2 * x[2] * x[3] >= 3 * y[2] * y[3];
    const bool wins =
        prefers_im2col() || (has_avx512() && !im2col.is_image() && (shrinks || x[1] <= 4));
    // Windows overlap, so a thread takes whole images.
    const bool is_balanced = round_up(x[0], threads_for_gradient(im2col)) * 4 <= x[0] * 5;
    if (wins && is_balanced) return by("im2col", make_im2col_data_gradient(im2col));
  }
  return by("oneDNN", make_onednn_convolution(step));
}

Pointer select_weight_gradient(const Step& step, const ir::ConvolutionWeightGradient& c) {
  const Shape& x = step.inputs[0].shape;
  const Shape& y = step.inputs[1].shape;
  if (suits_winograd(step, c, x, y)) return by("Winograd", make_winograd(step));
  if (suits_grouped(step, c, x, y)) return by("grouped", make_grouped(step));
  if (has_im2col(c)) {
    const Im2col im2col{c.window, x, y};
    if (prefers_im2col() && im2col.columns() >= 2 * panel_width())
      return by("im2col", make_im2col_weight_gradient(im2col));
    if (has_avx512() && im2col.is_image())
      return by("sgemm", make_pointwise_weight_gradient(im2col));
  }
  return by("oneDNN", make_onednn_convolution(step));
}

/// On AVX-512, sgemm is up to six times slower than generated code at a dense layer's forward
/// product with a modest batch. Generating takes half a millisecond, which small work never repays.
bool repays_generating(const Step& step) {
  const View& result = step.outputs[0];
  if (!has_avx512() || result.dtype != DType::kFloat32 || result.rank() != 2) return false;
  const compiler::Matrices x(step.inputs[0]);
  const compiler::Matrices weight(step.inputs[1]);
  const int64_t rows = result.shape[0];
  const int64_t columns = result.shape[1];
  const int64_t depth = step.inputs[0].shape[1];
  constexpr int64_t kLeastWork = int64_t{1} << 20;
  // Generated code holds offsets in 32 bits.
  constexpr int64_t kLongestRow = int64_t{1} << 20;
  return !x.transposed && weight.transposed && rows >= 16 && rows <= 1024 && columns >= 32 &&
         depth >= 128 && std::max({x.leading, weight.leading, columns}) <= kLongestRow &&
         rows * columns * depth >= kLeastWork;
}

Pointer select_matmul(const Step& step) {
  if (step.packed_weight || ir::is<ir::Fused>(std::get<ir::Primitive>(step.work)))
    return by("panel GEMM", make_panel_gemm(step));
  if (step.inputs[0].dtype == DType::kBfloat16 || repays_generating(step))
    return by("oneDNN", make_generated_matmul(step));
  if (suits_gemv(step)) return by("GEMV", make_gemv(step));
  // A call to a library costs as much as about a hundred steps of four rows by four columns.
  const View& result = step.outputs[0];
  const int64_t blocks =
      ceil_div(result.shape[result.rank() - 2], 4) * ceil_div(result.shape.back(), 4);
  if (blocks <= 128 && blocks * step.inputs[0].shape.back() <= 128)
    return by("plain loops", make_tiny_matmul(step));
  return by("BLAS", make_matmul(step));
}

Pointer select_integer_product(const Step& step) {
  return int8::suits_depthwise(step) ? by("INT8 depthwise", int8::make_depthwise(step))
                                     : by("INT8 GEMM", int8::make_gemm(step));
}

}  // namespace

bool accepts(const ir::Node& node, const ir::Values& operands) {
  const DType dtype = operands[0].dtype();
  const bool is_single = dtype == DType::kFloat32;
  if (ir::is_integer_product(node, dtype)) return true;
  return ir::match_kind(
      node.primitive, [](const ir::ArgReduce&) { return true; },
      [&](const ir::MatMul&) {
        if (dtype == DType::kBfloat16) return node.type.shape.size() == 2 && has_bfloat16();
        constexpr int64_t kBlasLimit = std::numeric_limits<int32_t>::max();
        return is_single ||
               (dtype == DType::kFloat64 && std::max({operands[0].size(-2), operands[1].size(-2),
                                                      operands[1].size(-1)}) <= kBlasLimit);
      },
      [&](const ir::Convolving auto&) { return is_single; },
      [&]<ir::Pooling Pool>(const Pool& pool) {
        const bool picks_bytes =
            std::same_as<Pool, ir::Pool> && ir::is_byte(dtype) && pool.reducer == ir::Reducer::kMax;
        return (is_single || dtype == DType::kFloat64 || picks_bytes) &&
               std::ranges::max(pool.window.dilation) == 1;
      },
      [&](const ir::Recurring auto&) {
        return is_single && operands[0].size() > 0 && operands[2].size() > 0;
      },
      [&](const ir::Attending auto&) { return is_single; },
      [](const ir::Light auto&) { return true; });
}

bool packs_weight(const ir::Graph& graph, int product) {
  // With fewer rows a product waits for memory, and a second copy of the weight gains nothing.
  constexpr int64_t kLeastRows = 8;
  const ir::Node& node = graph[product];
  const Shape& shape = node.type.shape;
  return ir::is<ir::Convolution>(ir::core_of(node.primitive)) ||
         ir::is_integer_product(graph, product) ||
         (graph[node.operands[1]].type.dtype == DType::kFloat32 && shape.size() == 2 &&
          shape[0] >= kLeastRows);
}

Pointer select_kernel(const Step& step) {
  if (std::holds_alternative<compiler::Loop>(step.work)) return make_loop(step);
  if (ir::is<ir::Convolution, ir::MatMul>(step.primitive()) && ir::is_byte(step.inputs[0].dtype))
    return select_integer_product(step);
  return ir::match_kind(
      step.primitive(), [&](const ir::MatMul&) { return select_matmul(step); },
      [&](const ir::Convolution& c) { return select_forward(step, c); },
      [&](const ir::ConvolutionDataGradient& c) { return select_data_gradient(step, c); },
      [&](const ir::ConvolutionWeightGradient& c) { return select_weight_gradient(step, c); },
      [&](const ir::Pooling auto&) { return make_pool(step); },
      [&](const ir::Recurring auto&) { return make_recurrence(step); },
      [&](const ir::Attending auto&) { return make_attention(step); },
      [&](const ir::Gather&) { return make_gather(step); },
      [&](const ir::Scatter& p) { return make_scatter(step, p.combine); },
      [&](const ir::ArgReduce& p) { return make_arg_reduce(step, p.reducer); },
      [&](const ir::ArgSort& p) { return make_arg_sort(step, p.descending); },
      [&](const ir::Scan&) { return make_scan(step); },
      [&](const ir::Iota&) { return make_iota(step); },
      [&](const ir::Random& p) { return make_random(step, p); },
      [](const ir::Host& host) {
        return kernel_from([host](const Launch& launch) { (*host.function)(launch.operands); });
      },
      [](const ir::NeverAStep auto&) -> Pointer { fail("this primitive is no kernel's"); });
}

}  // namespace mxrt::cpu

// Each rule passes over one of oneDNN's implementations, so that the next in its list is taken.
// tests/cpp/kernel_sweep finds such faults.

#include "backend/cpu/onednn/faults.h"

#include <algorithm>
#include <limits>

#include "backend/post_ops.h"

namespace mxrt::cpu {
namespace {

bool is_strided(const ir::Window& window) { return std::ranges::max(window.stride) > 1; }

int64_t reach(const ir::Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilation[axis] + 1;
}

bool of_residual(std::string_view name, const ir::Convolution& c, const Shape& x, const Shape& y) {
  // With a residual, these read it or the bias by an instruction that needs alignment.
  if (name.ends_with(":sse41")) return true;
  // If as many columns go unused on the right as are padded on the left, it sees no padding, and
  // keeps its partial sums over the residual.
  const ir::Window& window = c.window;
  return name.starts_with("brgconv:") && window.padding.back() > 0 &&
         (y.back() - 1) * window.stride.back() + reach(window, window.size.size() - 1) == x.back();
}

bool of_data_gradient(std::string_view name, int64_t channels) {
  // When it adds to a partial sum it reads a whole vector, past the end of the result.
  return name == "jit:avx512_core" && channels % 16 != 0;
}

bool of_weight_gradient(std::string_view name, const ir::Window& window,
                        const compiler::Step& step) {
  // These hold offsets in 32 bits. Later releases decline such images themselves.
  const int64_t bytes =
      std::max(step.inputs[0].size(), step.inputs[1].size()) * size_of(DType::kFloat32);
  if ((name == "jit:avx512_core" || name == "jit:avx2") &&
      bytes > std::numeric_limits<int32_t>::max())
    return true;
  if (name == "jit:avx512_core") {
    // It miscounts the planes if a window leaves a volume's front padding only for the back one.
    const bool shallow = window.size.size() == 3 && window.padding[0] > 0 &&
                         step.inputs[0].shape[2] < window.size[0] + window.stride[0] - 1;
    // It may take a row 14 pixels at a time, and then goes astray with a stride and more padding.
    return shallow || (window.stride.back() > 1 && window.padding.back() > 14);
  }
  // These gather strided pixels into scratch that is sized for channels-last, at the offsets of a
  // blocked layout. That overruns it unless the channels fill a block, and on AVX2 even then.
  const bool few_channels = step.outputs[0].shape[1] < 16;
  return is_strided(window) &&
         (name == "jit_1x1:avx2" || (name == "jit_1x1:avx512_core" && few_channels));
}

}  // namespace

bool is_faulty(std::string_view implementation, const compiler::Step& step) {
  const auto& primitive = step.primitive();
  if (const auto* c = std::get_if<ir::Convolution>(&primitive))
    return PostOps::of(step).residual &&
           of_residual(implementation, *c, step.inputs[0].shape, step.outputs[0].shape);
  if (const auto* c = std::get_if<ir::ConvolutionWeightGradient>(&primitive))
    return of_weight_gradient(implementation, c->window, step);
  return of_data_gradient(implementation, step.inputs[1].shape[1]);
}

}  // namespace mxrt::cpu

// 3x3 convolutions in which each channel has one filter of its own.

#include "backend/cpu/gemm/panel.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

constexpr int64_t kTaps = 9;
/// Neighbours in a row are computed together, and share what they read.
constexpr int kPixels = 8;

template <class P, int kStride>
class Depthwise final : public Kernel {
 public:
  Depthwise(const Step& step, const ir::Convolution& c)
      : x_(step.inputs[0].shape),
        y_(step.outputs[0].shape),
        window_(c.window),
        post_ops_(PostOps::of(step)),
        zeros_(x_[1]),
        threads_(threads_for(step.outputs[0].size())) {}

  /// The channels of one tap lie together, as those of a pixel do.
  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto pack = [channels = x_[1]](const Launch& launch) {
      for (int64_t i = 0; i < channels * kTaps; ++i)
        launch.operand<float>(1)[i % kTaps * channels + i / kTaps] = launch.operand<float>(0)[i];
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{"depthwise", x_[1] * kTaps * int64_t{sizeof(float)}, kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
    tally(Tally::kDepthwise);
    parallel_items(y_[0] * y_[2], threads_, [&](int64_t row, int /*part*/) {
      vectorized<compute_row>()(this, &launch, row);
    });
  }

 private:
  using Vector = typename P::Vector;
  /// The pixels that they see in a line.
  static constexpr int kSpan = (kPixels - 1) * kStride + 3;

  static void compute_row(const Depthwise* self, const Launch* launch, int64_t row) {
    const ir::Window& window = self->window_;
    const PostOps post_ops = self->post_ops_;
    const int64_t channels = self->x_[1];
    const int64_t height = self->x_[2];
    const int64_t width = self->x_[3];
    const float* image = launch->operand<float>(0) + row / self->y_[2] * height * width * channels;
    const float* weight = launch->operand<float>(1);
    const float* bias = post_ops.bias ? launch->operand<float>(2) : self->zeros_.data();
    float* to = reinterpret_cast<float*>(launch->operands.back()) + row * self->y_[3] * channels;
    const int64_t top = row % self->y_[2] * window.stride[0] - window.padding[0];
    const int64_t across = self->y_[3];
    for (int64_t column = 0; column < across; column += kPixels) {
      const int64_t count = std::min<int64_t>(kPixels, across - column);
      std::array<const float*, size_t{3} * kSpan> pixels;  // NOLINT(*-member-init)
      for (int line = 0; line < 3; ++line) {
        for (int i = 0; i < kSpan; ++i) {
          const int64_t h = top + line;
          const int64_t w = column * kStride - window.padding[1] + i;
          const bool inside = h >= 0 && h < height && w >= 0 && w < width;
          pixels[line * kSpan + i] =
              inside ? image + (h * width + w) * channels : self->zeros_.data();
        }
      }
      for (int64_t c = 0; c < channels; c += P::kLanes) {
        // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
        alignas(sizeof(Vector)) Vector totals[kPixels];
#pragma GCC unroll 8
        for (Vector& total : totals) total = P::at(bias + c);
#pragma GCC unroll 1
        for (int64_t line = 0; line < 3; ++line)
          add_line(&pixels[line * kSpan], weight + line * 3 * channels, channels, c, totals);
#pragma GCC unroll 8
        for (int i = 0; i < kPixels; ++i) {
          P::activate(totals[i], post_ops);
          if (i < count) P::at(to + (column + i) * channels + c) = totals[i];
        }
      }
    }
  }

  static void add_line(const float* const* pixels, const float* taps, int64_t channels, int64_t c,
                       Vector* totals) {
    const Vector left = P::at(taps + c);
    const Vector middle = P::at(taps + channels + c);
    const Vector right = P::at(taps + 2 * channels + c);
#pragma GCC unroll 8
    for (int64_t i = 0; i < kPixels; ++i) {
      totals[i] += P::at(pixels[i * kStride] + c) * left;
      totals[i] += P::at(pixels[i * kStride + 1] + c) * middle;
      totals[i] += P::at(pixels[i * kStride + 2] + c) * right;
    }
  }

  Shape x_, y_;
  ir::Window window_;
  PostOps post_ops_;
  std::vector<float> zeros_;
  int threads_;
};

template <class P>
std::unique_ptr<Kernel> make_for(const Step& step, const ir::Convolution& c) {
  if (c.window.stride[1] == 1) return std::make_unique<Depthwise<P, 1>>(step, c);
  return std::make_unique<Depthwise<P, 2>>(step, c);
}

}  // namespace

std::unique_ptr<Kernel> make_depthwise(const Step& step, const ir::Convolution& c) {
  const bool is_wide = current_isa() == Isa::kAvx512 && step.inputs[0].shape[1] % 16 == 0;
  return is_wide ? make_for<Panel<16>>(step, c) : make_for<Panel<8>>(step, c);
}

}  // namespace mxrt::cpu

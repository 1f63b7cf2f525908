// 3x3 convolutions in which each channel has one filter of its own.

#include "backend/cpu/kernels.h"
#include "backend/cpu/panel.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kMostPixels = 8;

template <class P>
class Depthwise final : public Kernel {
 public:
  Depthwise(const Step& step, const ir::Convolution& c)
      : x_(step.inputs[0].shape),
        y_(step.outputs[0].shape),
        convolution_(c),
        zeros_(x_[1] * kMostPixels * c.window.stride[1]),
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
    parallel_ranges(y_[0] * y_[2], threads_, [&](int64_t begin, int64_t end, int /*part*/) {
      for (int64_t row = begin; row < end; ++row) vectorized<compute_row>()(this, &launch, row);
    });
  }

 private:
  static void compute_row(const Depthwise* self, const Launch* launch, int64_t row) {
    const ir::Window& window = self->convolution_.window;
    const ir::Epilogue epilogue = self->convolution_.epilogue;
    const int64_t channels = self->x_[1];
    const int64_t height = self->x_[2];
    const int64_t width = self->x_[3];
    const float* image = launch->operand<float>(0) + row / self->y_[2] * height * width * channels;
    const float* weight = launch->operand<float>(1);
    const float* bias = epilogue.bias ? launch->operand<float>(2) : self->zeros_.data();
    float* to = reinterpret_cast<float*>(launch->operands.back()) + row * self->y_[3] * channels;
    const int64_t top = row % self->y_[2] * window.stride[0] - window.padding[0];
    const int64_t across = self->y_[3];
    const int64_t stride = window.stride[1];
    const int64_t padding = window.padding[1];
    for (int64_t column = 0; column < across;) {
      // Neighbours that see no padding at their sides share the weights in registers.
      const int64_t left = column * stride - padding;
      int64_t count = left < 0 ? 1 : std::min(kMostPixels, across - column);
      while (count > 1 && left + (count - 1) * stride + 3 > width) --count;
      std::array<const float*, kTaps> pixels{};
#pragma GCC unroll 9
      for (int tap = 0; tap < kTaps; ++tap) {
        const int64_t h = top + tap / 3;
        const int64_t w = left + tap % 3;
        const bool inside = h >= 0 && h < height && w >= 0 && w < width;
        pixels[tap] = inside ? image + (h * width + w) * channels : self->zeros_.data();
      }
      for (int64_t c = 0; c < channels; c += P::kLanes) {
        // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vector's attributes
        typename P::Vector taps[kTaps];
#pragma GCC unroll 9
        for (int tap = 0; tap < kTaps; ++tap) taps[tap] = P::at(weight + tap * channels + c);
        const typename P::Vector start = P::at(bias + c);
        for (int64_t i = 0, at = c; i < count; ++i, at += stride * channels) {
          typename P::Vector total = start;
#pragma GCC unroll 9
          for (int tap = 0; tap < kTaps; ++tap) total += P::at(pixels[tap] + at) * taps[tap];
          P::activate(total, epilogue);
          P::at(to + (column + i) * channels + c) = total;
        }
      }
      column += count;
    }
  }

  Shape x_, y_;
  ir::Convolution convolution_;
  std::vector<float> zeros_;
  int threads_;
};

}  // namespace

std::unique_ptr<Kernel> try_depthwise(const Step& step, const ir::Primitive& primitive) {
  if (!ir::is<ir::Convolution>(primitive)) return nullptr;
  const auto& c = std::get<ir::Convolution>(primitive);
  const int64_t channels = step.inputs[0].shape[1];
  if (!step.packed_weight || c.groups != channels || step.outputs[0].shape[1] != channels ||
      c.window.size != Ints{3, 3} || c.window.dilation != Ints{1, 1} || c.window.stride[1] > 3 ||
      c.epilogue.residual)
    return nullptr;
  if (current_isa() == Isa::kAvx512 && channels % 16 == 0)
    return std::make_unique<Depthwise<Panel<16>>>(step, c);
  if (current_isa() != Isa::kBaseline && channels % 8 == 0)
    return std::make_unique<Depthwise<Panel<8>>>(step, c);
  return nullptr;
}

}  // namespace mxrt::cpu

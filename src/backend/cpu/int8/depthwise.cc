// Convolutions in which each channel has one filter of its own.

#include <array>
#include <cstring>

#include "backend/cpu/int8/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu::int8 {
namespace {

constexpr int64_t kPixels = DepthwisePixels::kCount;
constexpr int64_t kMostPixelsSeen = 512;

int64_t span_of(const ir::Window& window) {
  return (kPixels - 1) * window.stride[1] + (window.size[1] - 1) * window.dilation[1] + 1;
}

class Depthwise final : public Kernel {
 public:
  explicit Depthwise(const Step& step)
      : routines_(&routines()),
        epilogue_(step),
        window_(std::get<ir::Convolution>(step.primitive()).window),
        x_(step.inputs[0].shape),
        y_(step.outputs[0].shape),
        zeros_(x_[1] * x_[3]),
        is_signed_(step.inputs[0].dtype == DType::kInt8),
        packed_(step.packed_weight),
        by_line_(routines_->depthwise_line != nullptr && !is_signed_ && epilogue_.only_rounds() &&
                 window_.size == Ints{3, 3} && window_.dilation[1] == 1 && window_.stride[1] <= 2),
        threads_(threads_for(step.outputs[0].size())) {}

  int64_t scratch_bytes() const override { return packed_ ? 0 : packed_bytes(); }

  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto body = [channels = x_[1], taps = taps(), by_line = by_line_](const Launch& launch) {
      pack(launch.operand<int8_t>(0), launch.operand<int8_t>(1), channels, taps, by_line);
    };
    return std::make_shared<compiler::Packing>(compiler::Packing{
        by_line_ ? "int8 columns" : "int8 taps", packed_bytes(), kernel_from(body)});
  }

  void run(const Launch& launch) const override {
    tally(Tally::kInt8Depthwise);
    auto* weights = reinterpret_cast<int8_t*>(packed_ ? launch.operands[1] : launch.scratch);
    if (!packed_) pack(launch.operand<int8_t>(1), weights, x_[1], taps(), by_line_);
    parallel_items(y_[0] * y_[2], threads_, [&](int64_t row, int /*part*/) {
      by_line_ ? compute_line(launch, weights, row) : compute_row(launch, weights, row);
    });
  }

 private:
  int64_t taps() const { return element_count(window_.size); }
  int64_t packed_bytes() const { return 4 * x_[1] * (by_line_ ? 3 : taps()); }

  static void pack(const int8_t* from, int8_t* to, int64_t channels, int64_t taps, bool by_line) {
    std::fill_n(to, 4 * channels * (by_line ? 3 : taps), 0);
    for (int64_t i = 0; i < channels * taps; ++i) {
      const int64_t tap = i % taps;
      if (by_line) {
        to[4 * (tap % 3 * channels + i / taps) + tap / 3] = from[i];
      } else {
        const int16_t wide = from[i];  // NOLINT(bugprone-signed-char-misuse): it is a number
        std::memcpy(to + 4 * (tap * channels + i / taps), &wide, sizeof(wide));
      }
    }
  }

  /// The line of the image that one of a row's windows sees, or zeros.
  const uint8_t* line_of(const Launch& launch, int64_t row, int64_t line) const {
    const int64_t h =
        row % y_[2] * window_.stride[0] - window_.padding[0] + line * window_.dilation[0];
    if (h < 0 || h >= x_[2]) return zeros_.data();
    return launch.operand<uint8_t>(0) + (row / y_[2] * x_[2] + h) * x_[3] * x_[1];
  }

  void compute_line(const Launch& launch, const int8_t* weights, int64_t row) const {
    routines_->depthwise_line(
        {line_of(launch, row, 0), line_of(launch, row, 1), line_of(launch, row, 2), x_[3], x_[1],
         window_.stride[1], window_.padding[1], weights},
        epilogue_.output(launch, row * y_[3], y_[3], 0, x_[1]));
  }

  void compute_row(const Launch& launch, const int8_t* weights, int64_t row) const {
    const int64_t channels = x_[1];
    const int64_t width = x_[3];
    const int64_t span = span_of(window_);
    InlineVector<const uint8_t*, 8> lines;
    for (int64_t line = 0; line < window_.size[0]; ++line)
      lines.push_back(line_of(launch, row, line));
    std::array<const uint8_t*, kMostPixelsSeen> seen;  // NOLINT(*-member-init)
    const DepthwisePixels pixels{seen.data(),     window_.size[0],   span,
                                 window_.size[1], window_.stride[1], window_.dilation[1],
                                 weights,         channels,          is_signed_};
    for (int64_t column = 0; column < y_[3]; column += kPixels) {
      const int64_t left = column * pixels.stride - window_.padding[1];
      const int64_t begin = std::clamp<int64_t>(-left, 0, span);
      const int64_t end = std::clamp(width - left, begin, span);
      for (int64_t line = 0; line < pixels.lines; ++line) {
        const uint8_t** to = &seen[line * span];
        std::fill(to, to + begin, zeros_.data());
        for (int64_t i = begin; i < end; ++i) to[i] = lines[line] + (left + i) * channels;
        std::fill(to + end, to + span, zeros_.data());
      }
      routines_->depthwise(
          pixels, epilogue_.output(launch, row * y_[3] + column, std::min(kPixels, y_[3] - column),
                                   0, channels));
    }
  }

  const Routines* routines_;
  Epilogue epilogue_;
  ir::Window window_;
  Shape x_, y_;
  std::vector<uint8_t> zeros_;
  bool is_signed_;
  bool packed_;
  bool by_line_;
  int threads_;
};

}  // namespace

bool suits_depthwise(const Step& step) {
  const auto* c = std::get_if<ir::Convolution>(&step.primitive());
  const int64_t channels = step.inputs[0].shape[1];
  return c != nullptr && c->groups == channels && step.outputs[0].shape[1] == channels &&
         channels >= routines().lanes && c->window.size.size() == 2 &&
         span_of(c->window) <= kMostPixelsSeen / c->window.size[0];
}

std::unique_ptr<Kernel> make_depthwise(const Step& step) {
  return std::make_unique<Depthwise>(step);
}

}  // namespace mxrt::cpu::int8

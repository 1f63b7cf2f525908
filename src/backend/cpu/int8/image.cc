#include "backend/cpu/int8/image.h"

#include "backend/cpu/isa.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu::int8 {

Image::Image(const Step& step, int step_depth)
    : channels_(step.inputs[0].shape[1]),
      channel_stride_(step.inputs[0].strides[1]),
      group_channels_(channels_),
      element_bytes_(4 / step_depth),
      is_signed_(step.inputs[0].dtype == DType::kInt8) {
  const View& x = step.inputs[0];
  std::array<int64_t, 3> size{1, 1, 1};
  std::array<int64_t, 3> dilation{1, 1, 1};
  if (const auto* c = std::get_if<ir::Convolution>(&step.primitive())) {
    const ir::Window& window = c->window;
    for (size_t i = 0, axis = 3 - window.size.size(); axis < 3; ++i, ++axis) {
      const int64_t input = x.shape[i + 2];
      axes_[axis] = {input,
                     window.padding[i],
                     input + 2 * window.padding[i],
                     step.outputs[0].shape[i + 2],
                     window.stride[i],
                     x.strides[i + 2]};
      size[axis] = window.size[i];
      dilation[axis] = window.dilation[i];
      is_copied_ |= window.padding[i] > 0;
    }
    batch_ = x.shape[0];
    batch_stride_ = x.strides[0];
    group_channels_ /= c->groups;
    if (c->groups == 1 && dilation[2] == 1) taps_per_run_ = size[2];
  } else {
    axes_[1] = {x.shape[0], 0, x.shape[0], x.shape[0], 1, x.strides[0]};
  }
  // The last step of a run may read past its end.
  is_copied_ |= is_signed_ || element_bytes_ > 1 ||
                taps_per_run_ * group_channels_ % step_depth != 0 ||
                !is_dense(x, compiler::channels_last(x.rank()));
  axes_[2].bytes = channels_ * element_bytes_;
  for (int axis = 2; axis > 0; --axis)
    axes_[axis - 1].bytes = axes_[axis].bytes * axes_[axis].padded;
  for (int64_t tap = 0; tap < size[0] * size[1] * size[2]; tap += taps_per_run_) {
    runs_.push_back(tap / size[2] / size[1] * dilation[0] * axes_[0].bytes +
                    tap / size[2] % size[1] * dilation[1] * axes_[1].bytes +
                    tap % size[2] * dilation[2] * axes_[2].bytes);
  }
}

int64_t Image::copy_bytes() const {
  constexpr int64_t kSlack = 4;
  return is_copied_ ? batch_ * axes_[0].padded * axes_[0].bytes + kSlack : 0;
}

template <class T>
void Image::copy_lines(const Image* self, const uint8_t* x, uint8_t* image, int64_t begin,
                       int64_t end) {
  const auto [depth, height, width] = self->axes_;
  const int64_t channels = self->channels_;
  const int64_t plane = self->channel_stride_;
  // Flipping the sign bit adds 128, which an int16 can take away again.
  const uint8_t flip = self->is_signed_ ? 128 : 0;
  const auto converted = [flip](uint8_t byte) {
    return static_cast<T>((byte ^ flip) - (sizeof(T) > 1 ? flip : 0));
  };
  for (int64_t line = begin; line < end; ++line) {
    T* __restrict to = reinterpret_cast<T*>(image + line * height.bytes);
    const int64_t h = line % height.padded - height.padding;
    const int64_t d = line / height.padded % depth.padded - depth.padding;
    if (h < 0 || h >= height.input || d < 0 || d >= depth.input) {
      std::fill_n(to, width.padded * channels, converted(0));
      continue;
    }
    const uint8_t* __restrict from = x + line / height.padded / depth.padded * self->batch_stride_ +
                                     d * depth.source_stride + h * height.source_stride;
    to = std::fill_n(to, width.padding * channels, converted(0));
    if ((channels == 1 || plane == 1) && (width.input == 1 || width.source_stride == channels)) {
      for (int64_t i = 0; i < width.input * channels; ++i) to[i] = converted(from[i]);
    } else if (channels == 3 && width.source_stride == 1) {
      for (int64_t w = 0; w < width.input; ++w) {
        for (int64_t c = 0; c < 3; ++c) to[3 * w + c] = converted(from[c * plane + w]);
      }
    } else {
      for (int64_t i = 0; i < width.input * channels; ++i)
        to[i] = converted(from[i % channels * plane + i / channels * width.source_stride]);
    }
    std::fill_n(to + width.input * channels, width.padding * channels, converted(0));
  }
}

const uint8_t* Image::prepare(const uint8_t* x, uint8_t* scratch, int threads) const {
  if (!is_copied_) return x;
  const auto copy =
      element_bytes_ == 1 ? vectorized<copy_lines<uint8_t>>() : vectorized<copy_lines<int16_t>>();
  parallel_ranges(
      batch_ * axes_[0].padded * axes_[1].padded, std::min(threads, threads_for(copy_bytes())),
      [&](int64_t begin, int64_t end, int /*part*/) { copy(this, x, scratch, begin, end); });
  return scratch;
}

void Image::locate(int64_t first_pixel, int64_t count, int64_t* windows) const {
  const auto& [depth, height, width] = axes_;
  const auto add_line = [&, step = width.stride * width.bytes](int64_t start, int64_t pixels) {
    for (int64_t i = 0; i < pixels; ++i, start += step) *windows++ = start;
    count -= pixels;
  };
  const bool is_flat = std::ranges::all_of(
      axes_, [](const Axis& axis) { return axis.output == axis.padded && axis.stride == 1; });
  if (is_flat) return add_line(first_pixel * width.bytes, count);
  int64_t w = first_pixel % width.output;
  for (int64_t line = first_pixel / width.output; count > 0; ++line, w = 0) {
    const int64_t plane = line / height.output;
    const int64_t start =
        (plane / depth.output * depth.padded + plane % depth.output * depth.stride) * depth.bytes +
        line % height.output * height.stride * height.bytes;
    add_line(start + w * width.stride * width.bytes, std::min(width.output - w, count));
  }
}

}  // namespace mxrt::cpu::int8

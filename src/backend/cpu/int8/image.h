#pragma once

// The input of a product as its inner loop reads it: channels last, with its margin, and in the
// type that the instructions multiply. An input that is not so already is copied.

#include <array>

#include "backend/cpu/int8/kernels.h"

namespace mxrt::cpu::int8 {

class Image {
 public:
  /// The rows of a matrix count as the lines of an image that is one pixel wide.
  Image(const Step& step, int step_depth);

  /// 0 if there is no copy.
  int64_t copy_bytes() const;
  /// Gives the image, which is x itself or a copy in `scratch`.
  const uint8_t* prepare(const uint8_t* x, uint8_t* scratch, int threads) const;
  /// What the copy has added to each element, to make it unsigned.
  int shift() const { return is_signed_ && element_bytes_ == 1 ? 128 : 0; }

  /// Where the windows of `count` output pixels start, in bytes.
  void locate(int64_t first_pixel, int64_t count, int64_t* windows) const;
  int64_t group_offset(int64_t group) const { return group * group_channels_ * element_bytes_; }
  /// Where each run of a window starts. A run has all channels of a group, for one tap or several.
  const Ints& runs() const { return runs_; }
  int64_t taps_per_run() const { return taps_per_run_; }

 private:
  /// Images with fewer than three get leading axes of size 1.
  struct Axis {
    int64_t input = 1, padding = 0, padded = 1, output = 1, stride = 1;
    int64_t source_stride = 0;
    /// Between neighbours in the image.
    int64_t bytes = 0;
  };

  template <class T>
  static void copy_lines(const Image* self, const uint8_t* x, uint8_t* image, int64_t begin,
                         int64_t end);

  std::array<Axis, 3> axes_;
  int64_t batch_ = 1, batch_stride_ = 0;
  int64_t channels_, channel_stride_, group_channels_;
  int64_t element_bytes_;
  bool is_signed_;
  bool is_copied_ = false;
  Ints runs_;
  int64_t taps_per_run_ = 1;
};

}  // namespace mxrt::cpu::int8

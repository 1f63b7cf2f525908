#include "io/image/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace mxrt::io {
namespace {

using Weights = std::array<float, 8>;

int64_t tap_count(Interpolation method) {
  constexpr std::array<int64_t, 5> kCounts{1, 2, 4, 2, 8};
  return kCounts.at(static_cast<size_t>(method));
}

/// The weights of the pixels around a point that lies `fraction` past the middle one.
Weights weights_at(Interpolation method, float fraction) {
  if (method == Interpolation::kNearest) return {1};
  if (method == Interpolation::kCubic) {
    const auto near = [](float d) { return (1.25F * d - 2.25F) * d * d + 1; };
    const auto far = [](float d) { return ((-0.75F * d + 3.75F) * d - 6) * d + 3; };
    return {far(1 + fraction), near(fraction), near(1 - fraction), far(2 - fraction)};
  }
  if (method != Interpolation::kLanczos) return {1 - fraction, fraction};
  Weights weights{};
  for (int tap = 0; tap < 8; ++tap) {
    const double angle = std::numbers::pi * (static_cast<double>(fraction) + 3 - tap);
    weights[tap] = angle == 0 ? 1 : 4 * std::sin(angle) * std::sin(angle / 4) / (angle * angle);
  }
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& weight : weights) weight /= total;
  return weights;
}

/// For each output along one axis, `count` source positions with their weights.
struct Taps {
  int64_t count = 0;
  std::vector<int32_t> sources;
  std::vector<float> weights;

  int64_t outputs() const { return std::ssize(sources) / count; }
  /// Counts positions from the first one in use, and returns that and how many are in use.
  std::pair<int64_t, int64_t> narrow() {
    const int32_t first = sources.front();
    for (int32_t& source : sources) source -= first;
    return {first, sources.back() + 1};
  }
};

/// Each output is the mean of the source pixels under it.
bool averages(Interpolation method, Size from, Size to) {
  return method == Interpolation::kArea && from.width >= to.width && from.height >= to.height;
}

Taps make_taps(Interpolation method, bool averaging, int64_t from, int64_t to, int64_t begin,
               int64_t length) {
  const double zoom = static_cast<double>(to) / from;
  const double scale = 1 / zoom;
  Taps taps;
  taps.count = averaging ? (from + to - 1) / to + (from % to != 0 ? 1 : 0) : tap_count(method);
  const auto add = [&](int64_t source, double weight) {
    taps.sources.push_back(std::clamp<int64_t>(source, 0, from - 1));
    taps.weights.push_back(weight);
  };
  for (int64_t output = begin; output < begin + length; ++output) {
    if (averaging) {
      const int64_t first = output * from / to;
      for (int64_t source = first; source < first + taps.count; ++source) {
        const int64_t overlap =
            std::min((source + 1) * to, (output + 1) * from) - std::max(source * to, output * from);
        add(source, static_cast<double>(std::max<int64_t>(overlap, 0)) / from);
      }
      continue;
    }
    auto middle = static_cast<int64_t>(output * scale);
    float fraction = 0;
    if (method == Interpolation::kArea) {
      fraction = std::max(static_cast<float>(output + 1 - (middle + 1) * zoom), 0.0F);
      fraction -= std::floor(fraction);
    } else if (method != Interpolation::kNearest) {
      const auto position = static_cast<float>((output + 0.5) * scale - 0.5);
      middle = static_cast<int64_t>(std::floor(position));
      fraction = position - middle;
    }
    const Weights weights = weights_at(method, fraction);
    for (int64_t tap = 0; tap < taps.count; ++tap)
      add(middle + tap - (taps.count - 1) / 2, weights[tap]);
  }
  return taps;
}

// Three kinds of arithmetic. `across` ends a sum along a row, `term` and `finish` make one down a
// column. The weights of the first two have 11 bits.

struct TwoTapBytes {
  using Element = uint8_t;
  using Weight = int16_t;
  using Sum = int32_t;
  using Partial = int16_t;
  static Weight weight(float w) { return static_cast<Weight>(std::lrint(w * 2048)); }
  static Partial across(Sum sum) { return static_cast<Partial>(sum >> 4); }
  static int16_t term(Partial value, Weight w) { return static_cast<int16_t>(value * w >> 16); }
  static Element finish(int16_t sum) { return static_cast<Element>((sum + 2) >> 2); }
};

struct ManyTapBytes : TwoTapBytes {
  using Partial = float;
  static Partial across(Sum sum) { return static_cast<float>(sum); }
  static float term(Partial value, Weight w) { return value * (w * 0x1p-22F); }
  // Negative sums are clamped, and lround would not become vector code.
  // NOLINTNEXTLINE(bugprone-incorrect-roundings)
  static Element finish(float sum) { return std::clamp(static_cast<int>(sum + 0.5F), 0, 255); }
};

template <class T>
struct Reals {
  using Element = T;
  using Weight = float;
  using Sum = float;
  using Partial = float;
  static Weight weight(float w) { return w; }
  static Partial across(Sum sum) { return sum; }
  static float term(Partial value, Weight w) { return value * w; }
  static Element finish(float sum) {
    if constexpr (std::is_same_v<T, float>) return sum;
    return ManyTapBytes::finish(sum);
  }
};

template <class Element>
struct Job {
  const Element* source;
  int64_t source_stride;
  Element* target;
  int64_t channels;
  const Taps* columns;
  const Taps* rows;
};

/// A count of 0 taps or channels means that it is known only at run time.
template <class Math, int64_t kTaps, int64_t kChannels>
void resample_row(const typename Math::Element* __restrict source, const Taps& columns,
                  const typename Math::Weight* __restrict weights, int64_t any_channels,
                  typename Math::Partial* __restrict target) {
  const int64_t taps = kTaps > 0 ? kTaps : columns.count;
  const int64_t channels = kChannels > 0 ? kChannels : any_channels;
  const int32_t* sources = columns.sources.data();
  for (int64_t left = columns.outputs(); left > 0; --left, sources += taps, weights += taps) {
    for (int64_t c = 0; c < channels; ++c) {
      typename Math::Sum sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap)
        sum += source[sources[tap] * channels + c] * weights[tap];
      *target++ = Math::across(sum);
    }
  }
}

template <class Math, int64_t kTaps>
void resample(const Job<typename Math::Element>& job) {
  using Partial = typename Math::Partial;
  const int64_t taps = job.rows->count;
  const int64_t length = job.columns->outputs() * job.channels;
  std::vector<typename Math::Weight> column_weights;
  for (const float weight : job.columns->weights) column_weights.push_back(Math::weight(weight));
  const auto row_function =
      job.channels == 3 ? resample_row<Math, kTaps, 3> : resample_row<Math, kTaps, 0>;

  // The last `taps` source rows, already resampled across.
  std::vector<Partial> ring(taps * length);
  std::vector<int64_t> held(taps, -1);
  std::vector<decltype(Math::term({}, {}))> sums(length);
  for (int64_t y = 0; y < job.rows->outputs(); ++y) {
    auto* const __restrict total = sums.data();
    std::fill_n(total, length, 0);
    for (int64_t tap = y * taps; tap < (y + 1) * taps; ++tap) {
      const auto weight = Math::weight(job.rows->weights[tap]);
      if (weight == 0) continue;
      const int64_t source = job.rows->sources[tap];
      Partial* const __restrict row = ring.data() + source % taps * length;
      if (std::exchange(held[source % taps], source) != source) {
        row_function(job.source + source * job.source_stride, *job.columns, column_weights.data(),
                     job.channels, row);
      }
      for (int64_t i = 0; i < length; ++i) total[i] += Math::term(row[i], weight);
    }
    auto* const __restrict target = job.target + y * length;
    for (int64_t i = 0; i < length; ++i) target[i] = Math::finish(total[i]);
  }
}

void run(const Job<float>& job, bool /*averaging*/) {
  (job.columns->count == 2 ? resample<Reals<float>, 2> : resample<Reals<float>, 0>)(job);
}

void run(const Job<uint8_t>& job, bool averaging) {
  const int64_t taps = job.columns->count;
  if (averaging) {
    (taps == 3 ? resample<Reals<uint8_t>, 3> : resample<Reals<uint8_t>, 0>)(job);
  } else if (taps <= 2) {
    (taps == 1 ? resample<TwoTapBytes, 1> : resample<TwoTapBytes, 2>)(job);
  } else {
    (taps == 4 ? resample<ManyTapBytes, 4> : resample<ManyTapBytes, 8>)(job);
  }
}

constexpr int64_t kSubpixels = 32;

/// `inverse` takes a pixel of the result to its place in the source.
template <int64_t kTaps>
void warp(const Image& source, const Affine& inverse, Interpolation method, uint8_t fill,
          const Image& target) {
  std::array<Weights, kSubpixels> table{};
  for (int64_t i = 0; i < kSubpixels; ++i)
    table[i] = weights_at(method, static_cast<float>(i) / kSubpixels);
  // Far enough from zero that a conversion rounds down, and that nothing outside reaches in.
  constexpr int64_t kShift = int64_t{1} << 31;
  const auto locate = [](double position) {
    const double rounding = kTaps == 1 ? kSubpixels / 2.0 : 0.5;
    const auto fine = static_cast<int64_t>(
        (std::clamp<double>(position, -kShift, kShift) + kShift) * kSubpixels + rounding);
    return std::pair{fine / kSubpixels - kShift - (kTaps - 1) / 2, fine % kSubpixels};
  };
  const auto [width, height] = source.size();
  const int64_t channels = source.channels();
  const int64_t stride = source.stride();
  const uint8_t* const pixels = source.row(0);
  for (int64_t y = 0; y < target.size().height; ++y) {
    uint8_t* result = target.row(y);
    for (int64_t x = 0; x < target.size().width; ++x) {
      const auto [left, across] = locate(inverse[0] * x + inverse[1] * y + inverse[2]);
      const auto [top, down] = locate(inverse[3] * x + inverse[4] * y + inverse[5]);
      const bool inside = left >= 0 && top >= 0 && left + kTaps <= width && top + kTaps <= height;
      for (int64_t c = 0; c < channels; ++c) {
        float sum = 0;
        for (int64_t i = 0; i < kTaps; ++i) {
          float line = 0;
          for (int64_t j = 0; j < kTaps; ++j) {
            const bool present =
                inside || (top + i >= 0 && top + i < height && left + j >= 0 && left + j < width);
            line += table[across][j] *
                    (present ? pixels[(top + i) * stride + (left + j) * channels + c] : fill);
          }
          sum += table[down][i] * line;
        }
        *result++ = ManyTapBytes::finish(sum);
      }
    }
  }
}

}  // namespace

Picture resized(Picture picture, Size size, Interpolation method) {
  if (size == picture.size) return picture;
  check_image_size(size);
  const int64_t channels = picture.channels;
  return {size, channels, [=, picture = std::move(picture)](Region part) {
            const Size from = picture.size;
            const bool mean = averages(method, from, size);
            Taps columns = make_taps(method, mean, from.width, size.width, part.x, part.size.width);
            Taps rows = make_taps(method, mean, from.height, size.height, part.y, part.size.height);
            const auto [x, width] = columns.narrow();
            const auto [y, height] = rows.narrow();
            const Image source = picture.render({x, y, {width, height}});
            Image result(part.size, channels);
            run({source.row(0), source.stride(), result.row(0), channels, &columns, &rows}, mean);
            return result;
          }};
}

template <class Element>
void resize(const Element* source, int64_t stride, Size from, Element* target, Size to,
            int64_t channels, Interpolation method) {
  if (from == to) {
    const int64_t length = to.width * channels;
    for (int64_t y = 0; y < to.height; ++y)
      std::copy_n(source + y * stride, length, target + y * length);
    return;
  }
  const bool mean = averages(method, from, to);
  const Taps columns = make_taps(method, mean, from.width, to.width, 0, to.width);
  const Taps rows = make_taps(method, mean, from.height, to.height, 0, to.height);
  run(Job<Element>{source, stride, target, channels, &columns, &rows}, mean);
}

template void resize(const uint8_t*, int64_t, Size, uint8_t*, Size, int64_t, Interpolation);
template void resize(const float*, int64_t, Size, float*, Size, int64_t, Interpolation);

Picture warped(Picture picture, const Affine& map, Size size, Interpolation method, uint8_t fill) {
  check_image_size(size);
  const double determinant = map[0] * map[4] - map[1] * map[3];
  require(std::isnormal(determinant), "the scale and aspect ratio shrink the image to nothing");
  const int64_t channels = picture.channels;
  return {size, channels, [=, picture = std::move(picture)](Region part) {
            Affine inverse{map[4] / determinant,  -map[1] / determinant, 0,
                           -map[3] / determinant, map[0] / determinant,  0};
            inverse[2] = inverse[0] * (part.x - map[2]) + inverse[1] * (part.y - map[5]);
            inverse[5] = inverse[3] * (part.x - map[2]) + inverse[4] * (part.y - map[5]);
            constexpr std::array kByMethod{warp<1>, warp<2>, warp<4>, warp<2>, warp<8>};
            Image result(part.size, channels);
            kByMethod.at(static_cast<size_t>(method))(picture.render_all(), inverse, method, fill,
                                                      result);
            return result;
          }};
}

}  // namespace mxrt::io

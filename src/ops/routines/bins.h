#pragma once

// Routines over the bins of regions. A region is a row that holds the number of an image and then a
// box. Images and bins have their channels last. See team.h.

namespace mxrt::routines {

/// From `begin` up to `end`.
struct Span {
  Long begin, end;

  PORTABLE bool has(Long place) const { return place >= begin && place < end; }
};

/// The part that lies within an axis, and none for NaN.
template <class T>
PORTABLE Span cut_to(Long size, T begin, T end) {
  const auto cut = [&](T place) {
    return static_cast<Long>(fmin(fmax(place, T{0}), static_cast<T>(size)));
  };
  return {cut(begin), cut(end)};
}

enum class Sampling : unsigned char {
  /// Interpolated, on a regular grid in each bin.
  kGrid,
  /// The same for a box that is given as middle, size and angle.
  kRotatedGrid,
  /// The whole pixels that a bin touches.
  kCovered,
};

struct BinSettings {
  enum Complaint : unsigned char { kImage, kSide };
  static constexpr int kLongestSide = 4096;

  Long images, height, width, channels;
  /// An image has so many maps, and a bin reads the one at its own place in the region.
  Long map_rows, map_columns;
  Long regions, rows, columns;
  double scale;
  /// If positive, the samples along a bin's side. Else one for each pixel.
  Long ratio;
  Sampling sampling;
  /// The middle of a pixel is at 0.5.
  bool aligned;

  PORTABLE Long pixel_size() const { return map_rows * map_columns * channels; }
  PORTABLE Long map_offset(Long row, Long column) const {
    return (row * map_rows / rows * map_columns + column * map_columns / columns) * channels;
  }
};

/// A region's bins as weighted sums of pixels.
template <class T>
class Region {
 public:
  PORTABLE Region(const Team& team, const BinSettings& settings, const void* regions, Long index)
      : settings_(settings),
        is_rotated_(settings.sampling == Sampling::kRotatedGrid),
        box_(static_cast<const T*>(regions) + index * (is_rotated_ ? 6 : 5) + 1) {
    const auto refuse = [&](BinSettings::Complaint complaint, T number) {
      if (!is_refused_) team.refuse(complaint, number);
      is_refused_ = true;
    };
    const T number = box_[-1];
    if (number < 0) return;  // padding
    if (!(number < static_cast<T>(settings.images))) refuse(BinSettings::kImage, number);
    across_ = measure(0);
    down_ = measure(1);
    const T longest = across_.side <= down_.side ? down_.side : across_.side;
    if (settings.sampling != Sampling::kCovered && settings.ratio <= 0 &&
        !(across_.side <= BinSettings::kLongestSide && down_.side <= BinSettings::kLongestSide))
      refuse(BinSettings::kSide, longest);
    if (!is_refused_) image_ = static_cast<Long>(number);
  }

  /// -1 for padding, and for a region that is refused.
  PORTABLE Long image() const { return image_; }
  PORTABLE bool is_refused() const { return is_refused_; }

  /// Holds every row of pixels that the bins of this row read.
  PORTABLE Span reach(Long row) const {
    const T place = static_cast<T>(row);
    const T radius = across_.extent + down_.extent;
    const T a = is_rotated_ ? down_.start - radius : down_.start + place * down_.side;
    const T b = is_rotated_ ? down_.start + radius : a + down_.side;
    return cut_to<T>(settings_.height, fmin(a, b) - 3, fmax(a, b) + 3);
  }

  /// Calls visit(pixel, weight) for the pixels of a bin that lie in some rows of the image.
  template <class Visit>
  PORTABLE void for_each_pixel(Long row, Long column, Span wanted, const Visit& visit) const {
    if (settings_.sampling == Sampling::kCovered) {
      for_each_covered(row, column, wanted, visit);
      return;
    }
    const Long down = samples_for(down_.side);
    const Long across = samples_for(across_.side);
    const T weight = 1 / static_cast<T>(across * down);
    // A device's sine of radians takes a stack frame.
    const T cosine = is_rotated_ ? cospi(box_[4] / 180) : 1;
    const T sine = is_rotated_ ? sinpi(box_[4] / 180) : 0;
    const T shift = settings_.aligned ? 0.5 : 0;
    for (Long i = 0; i < down; ++i) {
      const T y = place(row, i, down, down_.side);
      for (Long j = 0; j < across; ++j) {
        const T x = place(column, j, across, across_.side);
        const T v = y - down_.extent / 2;
        const T u = x - across_.extent / 2;
        interpolate(is_rotated_ ? v * cosine - u * sine + down_.start : y + down_.start - shift,
                    is_rotated_ ? u * cosine + v * sine + across_.start : x + across_.start - shift,
                    wanted, [&](Long pixel, T share) { visit(pixel, share * weight); });
      }
    }
  }

 private:
  struct Axis {
    /// `start` is the middle of a rotated box.
    T start, extent, side;
  };

  /// Axis 0 is x.
  PORTABLE Axis measure(int axis) const {
    const T scale = static_cast<T>(settings_.scale);
    const bool covers = settings_.sampling == Sampling::kCovered;
    const T start = (covers ? round(box_[axis]) : box_[axis]) * scale;
    const T end = (covers ? round(box_[axis + 2]) + 1 : box_[axis + 2]) * scale;
    const T least = covers ? static_cast<T>(0.1) : 1;
    const T size = is_rotated_ ? end : end - start;
    const T extent = !settings_.aligned && size < least ? least : size;
    return {start, extent, extent / static_cast<T>(axis == 0 ? settings_.columns : settings_.rows)};
  }

  PORTABLE Long samples_for(T side) const {
    return settings_.ratio > 0 ? settings_.ratio : static_cast<Long>(ceil(fmax(side, T{0})));
  }

  PORTABLE static T place(Long cell, Long sample, Long count, T side) {
    return (static_cast<T>(cell) + (static_cast<T>(sample) + T{0.5}) / static_cast<T>(count)) *
           side;
  }

  /// Up to one pixel outside the image, a sample takes the edge's value. Further out it is zero.
  template <class Visit>
  PORTABLE void interpolate(T y, T x, Span wanted, const Visit& visit) const {
    const T height = static_cast<T>(settings_.height);
    const T width = static_cast<T>(settings_.width);
    if (!(y >= -1 && y <= height && x >= -1 && x <= width)) return;
    y = y < 0 ? 0 : (y > height - 1 ? height - 1 : y);
    x = x < 0 ? 0 : (x > width - 1 ? width - 1 : x);
    const auto top = static_cast<Long>(y);
    const auto left = static_cast<Long>(x);
    y -= static_cast<T>(top);
    x -= static_cast<T>(left);
    for (int corner = 0; corner < 4; ++corner) {
      const T share = (corner / 2 == 1 ? y : 1 - y) * (corner % 2 == 1 ? x : 1 - x);
      if (share > 0 && wanted.has(top + corner / 2))
        visit((top + corner / 2) * settings_.width + left + corner % 2, share);
    }
  }

  template <class Visit>
  PORTABLE void for_each_covered(Long row, Long column, Span wanted, const Visit& visit) const {
    const auto covered = [](const Axis& axis, Long cell, Long size) {
      return cut_to<T>(size, floor(static_cast<T>(cell) * axis.side + axis.start),
                       ceil(static_cast<T>(cell + 1) * axis.side + axis.start));
    };
    const Span ys = covered(down_, row, settings_.height);
    const Span xs = covered(across_, column, settings_.width);
    const T weight = 1 / static_cast<T>((ys.end - ys.begin) * (xs.end - xs.begin));
    for (Long y = ys.begin < wanted.begin ? wanted.begin : ys.begin; y < ys.end && wanted.has(y);
         ++y) {
      for (Long x = xs.begin; x < xs.end; ++x) visit(y * settings_.width + x, weight);
    }
  }

  const BinSettings& settings_;
  bool is_rotated_;
  const T* box_;
  Axis across_{}, down_{};
  Long image_ = -1;
  bool is_refused_ = false;
};

/// From (images, regions) to bins. An item is a bin.
template <class T>
struct AverageBins : BinSettings {
  PORTABLE void operator()(const Team& team, Long bin, void* const* arrays) const {
    const Region<T> region(team, *this, arrays[1], bin / (rows * columns));
    const Long row = bin / columns % rows;
    const Long column = bin % columns;
    const T blank = region.is_refused() ? log(T{-1}) : 0;
    for (Long first = 0; first < channels; first += Team::kStrip) {
      T sums[Team::kShare];  // NOLINT(modernize-avoid-c-arrays)
      team.each_in_strip(channels - first, [&](int own, int /*i*/) { sums[own] = blank; });
      if (region.image() >= 0) {
        const T* image = static_cast<const T*>(arrays[0]) + first + map_offset(row, column) +
                         region.image() * height * width * pixel_size();
        region.for_each_pixel(row, column, {0, height}, [&](Long pixel, T weight) {
          const T* from = image + pixel * pixel_size();
          team.each_in_strip(channels - first,
                             [&](int own, int i) { sums[own] += weight * from[i]; });
        });
      }
      T* to = static_cast<T*>(arrays[2]) + bin * channels + first;
      team.each_in_strip(channels - first, [&](int own, int i) { to[i] = sums[own]; });
    }
  }
};

/// Its adjoint, from (bins, regions) to images. An item is a row of an image, which is so written
/// by one team in a fixed order.
template <class T>
struct SpreadBins : BinSettings {
  PORTABLE void operator()(const Team& team, Long item, void* const* arrays) const {
    const Long y = item % height;
    T* image = static_cast<T*>(arrays[2]) + (item - y) * width * pixel_size();
    T* line = image + y * width * pixel_size();
    for (Long i = team.rank; i < width * pixel_size(); i += Team::kSize) line[i] = 0;
    team.sync();
    for (Long index = 0; index < regions; ++index) {
      const Region<T> region(team, *this, arrays[1], index);
      for (Long row = 0; row < rows && region.image() == item / height; ++row) {
        for (Long column = 0; column < columns && region.reach(row).has(y); ++column) {
          const T* from = static_cast<const T*>(arrays[0]) +
                          ((index * rows + row) * columns + column) * channels;
          T* map = image + map_offset(row, column);
          region.for_each_pixel(row, column, {y, y + 1}, [&](Long pixel, T weight) {
            for (Long first = 0; first < channels; first += Team::kStrip) {
              T* to = map + pixel * pixel_size() + first;
              team.each_in_strip(channels - first,
                                 [&](int /*own*/, int i) { to[i] += weight * from[first + i]; });
            }
          });
        }
      }
    }
  }
};

/// From (images, regions) to the position in all the images of the first maximum of each bin and
/// channel, or else -1. An item is a bin.
template <class T>
struct LocateMaxima : BinSettings {
  PORTABLE void operator()(const Team& team, Long bin, void* const* arrays) const {
    const T* data = static_cast<const T*>(arrays[0]);
    const T* region = static_cast<const T*>(arrays[1]) + bin / (rows * columns) * 5;
    Long* best = static_cast<Long*>(arrays[2]) + bin * channels;
    for (Long c = team.rank; c < channels; c += Team::kSize) best[c] = -1;
    if (!(region[0] >= 0 && region[0] < static_cast<T>(images))) return;
    const auto span = [&](int axis, Long cell, Long cells, Long size) {
      const T start = round(region[1 + axis] * static_cast<T>(scale));
      const T last = round(region[3 + axis] * static_cast<T>(scale));
      const T side = fmax(last - start + 1, T{1}) / static_cast<T>(cells);
      return cut_to<T>(size, floor(static_cast<T>(cell) * side) + start,
                       ceil(static_cast<T>(cell + 1) * side) + start);
    };
    const Span ys = span(1, bin / columns % rows, rows, height);
    const Span xs = span(0, bin % columns, columns, width);
    for (Long y = ys.begin; y < ys.end; ++y) {
      for (Long x = xs.begin; x < xs.end; ++x) {
        const Long pixel = ((static_cast<Long>(region[0]) * height + y) * width + x) * channels;
        for (Long c = team.rank; c < channels; c += Team::kSize)
          best[c] = best[c] < 0 || data[pixel + c] > data[best[c]] ? pixel + c : best[c];
      }
    }
  }
};

}  // namespace mxrt::routines

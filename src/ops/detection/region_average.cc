// Operators whose every bin is a weighted sum of pixels. How many depends on the box, and gathering
// them all would take many times the result's memory, so they are summed on the host.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/detection/regions.h"
#include "ops/host_work.h"

namespace mxrt::ops {
namespace {

template <class T>
struct Bin {
  struct Tap {
    int64_t pixel;
    T weight;
  };

  int64_t height, width;  // of the image
  const T* box = nullptr;
  int64_t row = 0;
  int64_t column = 0;
  std::vector<Tap> taps{};

  /// Up to one pixel outside the image, a sample takes the edge's value. Further out it is zero.
  void add_sample(T y, T x, T weight) {
    const auto inside = [](T place, int64_t size) {
      return place >= -1 && place <= static_cast<T>(size);
    };
    if (!inside(y, height) || !inside(x, width)) return;
    y = std::clamp<T>(y, 0, static_cast<T>(height - 1));
    x = std::clamp<T>(x, 0, static_cast<T>(width - 1));
    for (const int down : {0, 1}) {
      for (const int right : {0, 1}) {
        const T share = (down == 1 ? y - std::floor(y) : 1 - (y - std::floor(y))) *
                        (right == 1 ? x - std::floor(x) : 1 - (x - std::floor(x)));
        const int64_t pixel = (static_cast<int64_t>(y) + down) * width + static_cast<int64_t>(x);
        if (share > 0) taps.push_back({pixel + right, share * weight});
      }
    }
  }
};

/// Samples each bin on a regular grid.
struct Aligned {
  Ints bins;
  double scale = 1;
  int64_t ratio = -1;
  bool aligned = false;
  bool rotated = false;

  template <class T>
  int64_t samples_for(T side) const {
    if (ratio > 0) return ratio;
    constexpr T kLimit = 4096;
    require(side <= kLimit, "rois holds a box whose bins are ", double{side},
            " pixels long, but at most ", double{kLimit}, " can be sampled");
    return static_cast<int64_t>(std::ceil(std::max<T>(side, 0)));
  }
  template <class T>
  void operator()(Bin<T>& bin) const {
    const auto scaled = [&](int i) { return bin.box[i] * static_cast<T>(scale); };
    const auto extent = [&](int i) {
      const T size = rotated ? scaled(i + 2) : scaled(i + 2) - scaled(i);
      return aligned ? size : std::max<T>(size, 1);
    };
    const T width = extent(0) / static_cast<T>(bins[1]);
    const T height = extent(1) / static_cast<T>(bins[0]);
    const int64_t across = samples_for(width);
    const int64_t down = samples_for(height);
    const T weight = 1 / static_cast<T>(across * down);
    const auto place = [](int64_t cell, int64_t i, int64_t count, T side) {
      return (static_cast<T>(cell) + (static_cast<T>(i) + T{0.5}) / static_cast<T>(count)) * side;
    };
    const T shift = aligned ? 0.5 : 0;
    const T angle = rotated ? bin.box[4] * std::numbers::pi_v<T> / 180 : 0;
    for (int64_t i = 0; i < down * across; ++i) {
      const T y = place(bin.row, i / across, down, height);
      const T x = place(bin.column, i % across, across, width);
      if (rotated) {
        const T v = y - extent(1) / 2;
        const T u = x - extent(0) / 2;
        bin.add_sample(v * std::cos(angle) - u * std::sin(angle) + scaled(1),
                       u * std::cos(angle) + v * std::sin(angle) + scaled(0), weight);
      } else {
        bin.add_sample(y + scaled(1) - shift, x + scaled(0) - shift, weight);
      }
    }
  }
};

/// Averages the whole pixels that each bin touches.
struct Covered {
  Ints bins;
  double scale = 1;

  template <class T>
  void operator()(Bin<T>& bin) const {
    const auto span = [&](int i, int64_t cell, int64_t size) {
      const T start = std::round(bin.box[i]) * static_cast<T>(scale);
      const T end = (std::round(bin.box[i + 2]) + 1) * static_cast<T>(scale);
      const T side = std::max(end - start, static_cast<T>(0.1)) / static_cast<T>(bins[0]);
      const auto cut = [&](T place) {
        return static_cast<int64_t>(std::fmin(std::fmax(place, T{0}), static_cast<T>(size)));
      };
      return std::pair(cut(std::floor(static_cast<T>(cell) * side + start)),
                       cut(std::ceil(static_cast<T>(cell + 1) * side + start)));
    };
    const auto [top, bottom] = span(1, bin.row, bin.height);
    const auto [left, right] = span(0, bin.column, bin.width);
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x)
        bin.taps.push_back(
            {y * bin.width + x, 1 / static_cast<T>((bottom - top) * (right - left))});
    }
  }
};

/// The linear map from images to bins, or its adjoint. Each is the gradient of the other.
template <class Sampler>
struct RegionMap {
  Sampler sampler;
  /// The operator, for messages.
  std::string_view name;
  /// (batch, height, width, rows of maps, columns of maps, channels). A bin reads the map at its
  /// own place in the region.
  Shape images;

  template <class T>
  void run_region(std::span<const T> region, T* pixels, T* bins, bool adjoint) const {
    if (region[0] < 0) return;  // padding
    require(region[0] < static_cast<T>(images[0]), "rois names image ", double{region[0]},
            ", but data has ", images[0]);
    const int64_t channels = images[5];
    const int64_t stride = element_count(images, 3, 6);
    T* image = pixels + static_cast<int64_t>(region[0]) * element_count(images, 1, 6);
    Bin<T> bin{images[1], images[2], &region[1]};
    for (int64_t i = 0; i < element_count(sampler.bins); ++i, bins += channels) {
      bin.row = i / sampler.bins[1];
      bin.column = i % sampler.bins[1];
      bin.taps.clear();
      sampler(bin);
      const int64_t map = bin.row * images[3] / sampler.bins[0] * images[4] +
                          bin.column * images[4] / sampler.bins[1];
      for (const auto& tap : bin.taps) {
        T* pixel = image + tap.pixel * stride + map * channels;
        T* to = adjoint ? pixel : bins;
        const T* from = adjoint ? bins : pixel;
        const T weight = tap.weight;
#pragma omp simd
        for (int64_t c = 0; c < channels; ++c) to[c] += weight * from[c];
      }
    }
  }
  Value apply(Value x, Value rois, bool adjoint) const {
    const auto run = [self = *this, adjoint]<class T>(T, const HostArrays& in,
                                                      const HostArrays& out) {
      std::ranges::fill(out[0].as<T>(), 0);
      T* pixels = (adjoint ? out : in)[0].as<T>().data();
      T* bins = (adjoint ? in : out)[0].as<T>().data();
      const int64_t columns = in[1].size(1);
      const int64_t size = element_count(self.sampler.bins) * self.images[5];
      const auto run_one = [&](int64_t i) {
        const auto region = in[1].as<const T>().subspan(i * columns, columns);
        blaming([&] { self.run_region(region, pixels, bins + i * size, adjoint); }, self.name);
      };
      if (!adjoint) return in_parallel(in[1].size(0), run_one);
      for (int64_t i = 0; i < in[1].size(0); ++i) run_one(i);  // regions share pixels
    };
    const Shape shape =
        adjoint ? images : Shape{rois.size(0), sampler.bins[0], sampler.bins[1], images[5]};
    if (x.size() == 0 || element_count(shape) == 0) return constant(x.graph(), 0, x.dtype(), shape);
    return with_gradient(on_host({x, rois}, x.dtype(), {shape}, for_either_real(run))[0], {x, rois},
                         [self = *this, adjoint](const Values& in, Value /*y*/, Value g) -> Values {
                           return {self.apply(g, in[1], !adjoint)};
                         });
  }
};

/// The channels of data count (output channel, row of maps, column of maps).
template <class Sampler>
Value pool_regions(std::string_view name, const Sampler& sampler, Value data, Value rois,
                   const Ints& maps = {1, 1}) {
  const Shape& s = data.shape();
  const Value split =
      reshape(widen(data), {s[0], s[1] / element_count(maps), maps[0], maps[1], s[2], s[3]});
  const Value images = transpose(split, {0, 4, 5, 2, 3, 1});
  const RegionMap<Sampler> map{sampler, name, images.shape()};
  return cast(channels_first(map.apply(images, widen(rois), false)), data.dtype());
}

void declare_ratio(Declaration& d, std::string_view name, int64_t& ratio) {
  d.attribute(name, &ratio,
              "If positive, the samples along a bin's side; else one for each pixel.");
}
void declare_aligned(Declaration& d, bool& aligned) {
  d.attribute("aligned", &aligned, "The middle of a pixel is at 0.5, rather than at 0.");
}

struct RegionAlign final : Operator {
  explicit RegionAlign(bool rotated) { sampler.rotated = rotated; }
  Aligned sampler;
  bool position_sensitive = false;

  void declare(Declaration& d) override {
    d.attribute("pooled_size", &sampler.bins, "The rows and columns of bins.", kRequired);
    declare_spatial_scale(d, sampler.scale);
    declare_ratio(d, sampler.rotated ? "sampling_ratio" : "sample_ratio", sampler.ratio);
    if (!sampler.rotated) {
      d.attribute("position_sensitive", &position_sensitive, "Each bin has channels of its own.");
      declare_aligned(d, sampler.aligned);
    }
    d.input("data");
    d.input("rois");
  }
  void validate() const override { expect_plane("pooled_size", sampler.bins); }
  Values lower(Call& in) const override {
    expect_regions(in, sampler.rotated ? 6 : 5);
    const Ints maps = position_sensitive ? sampler.bins : Ints{1, 1};
    require(in[0].size(1) % element_count(maps) == 0, "the channels of data ", in[0].shape(),
            " must divide among the bins of pooled_size ", maps);
    return {pool_regions(sampler.rotated ? "RROIAlign" : "ROIAlign", sampler, in[0], in[1], maps)};
  }
};

struct PositionSensitivePooling final : Operator {
  double spatial_scale = 1;
  int64_t output_dim = 0;
  int64_t pooled_size = 0;
  int64_t group_size = 0;

  void declare(Declaration& d) override {
    declare_spatial_scale(d, spatial_scale);
    d.attribute("output_dim", &output_dim, "The number of output channels.", kRequired);
    d.attribute("pooled_size", &pooled_size, "The bins along each side.", kRequired);
    d.attribute("group_size", &group_size,
                "The maps along each side; by default, one for each bin.");
    d.input("data");
    d.input("rois");
  }
  void validate() const override {
    expect_positive("output_dim", output_dim);
    expect_positive("pooled_size", pooled_size);
    if (group_size != 0) expect_positive("group_size", group_size);
  }
  Values lower(Call& in) const override {
    expect_regions(in, 5);
    const int64_t groups = group_size == 0 ? pooled_size : group_size;
    expect_maps(in[0], output_dim, groups);
    return {pool_regions("PSROIPooling", Covered{Ints(2, pooled_size), spatial_scale}, in[0], in[1],
                         Ints(2, groups))};
  }
};

struct MaskTarget final : Operator {
  int64_t num_rois = 0;
  int64_t num_classes = 0;
  Aligned sampler{.bins = {}, .ratio = 2};

  void declare(Declaration& d) override {
    d.attribute("num_rois", &num_rois, "The regions of each image.", kRequired);
    d.attribute("num_classes", &num_classes, "The number of classes.", kRequired);
    d.attribute("mask_size", &sampler.bins, "The height and width of a target.", kRequired);
    declare_ratio(d, "sample_ratio", sampler.ratio);
    declare_aligned(d, sampler.aligned);
    for (const char* name : {"rois", "gt_masks", "matches", "cls_targets"}) d.input(name);
    d.outputs(2);
  }
  void validate() const override {
    expect_plane("mask_size", sampler.bins);
    expect_positive("num_classes", num_classes);
  }
  Values lower(Call& in) const override {
    expect_images("gt_masks", in[1]);
    const Shape& s = in[1].shape();
    const Shape regions{s[0], num_rois};
    expect_shape("rois", in[0], joined(regions, {4}), "gt_masks ", s, " with num_rois=", num_rois);
    expect_shape("matches", in[2], regions, "rois ", in[0].shape());
    expect_shape("cls_targets", in[3], regions, "rois ", in[0].shape());
    const Value masks = reshape(widen(stop_gradient(in[1])), {s[0] * s[1], 1, s[2], s[3]});
    const Value owner = take_along(reshape(ramp(masks, s[0] * s[1]), {s[0], s[1]}), relu(in[2]), 1);
    const Value rois = concat({expand_dims(owner, 2), widen(in[0])}, 2);
    const Value cut =
        pool_regions("mrcnn_mask_target", sampler, masks, reshape(rois, {s[0] * num_rois, 5}));
    const Shape shape = joined(joined(regions, {num_classes}), sampler.bins);
    const Value wanted = equal(reshape(widen(in[3]), joined(regions, {1, 1, 1})),
                               along_axis(ramp(masks, num_classes), 2, 5));
    const Value targets = reshape(cut, joined(joined(regions, {1}), sampler.bins));
    return {broadcast_to(cast(targets, in[0].dtype()), shape),
            broadcast_to(cast(wanted, in[0].dtype()), shape)};
  }
};

const Family kFamily([] {
  define("_contrib_ROIAlign", "The mean of interpolated samples in each bin of each region.",
         RegionAlign(false));
  define("_contrib_RROIAlign", "ROIAlign for boxes given as middle, size and angle in degrees.",
         RegionAlign(true));
  define<PositionSensitivePooling>("_contrib_PSROIPooling",
                                   "The mean of each bin of each region, over the bin's own map.");
  define<MaskTarget>("_contrib_mrcnn_mask_target",
                     "For Mask R-CNN: each region cut from the mask that it matches, for every "
                     "class, and ones for its own class.");
});

}  // namespace
}  // namespace mxrt::ops

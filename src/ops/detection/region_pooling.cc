// Operators that gather a fixed number of pixels for each bin of a region.

#include "ops/detection/regions.h"

namespace mxrt::ops {
namespace {

struct RegionMaximum final : Operator {
  Ints pooled_size;
  double spatial_scale = 1;

  void declare(Declaration& d) override {
    d.attribute("pooled_size", &pooled_size, "The rows and columns of bins.", kRequired);
    declare_spatial_scale(d, spatial_scale);
    d.input("data");
    d.input("rois");
  }
  void validate() const override { expect_plane("pooled_size", pooled_size); }

  Values lower(Call& in) const override {
    expect_regions(in, 5);
    const Value images = channels_last(widen(in[0]));
    const Value found = locate_maxima({pooled_size, spatial_scale}, images, widen(in[1]));
    const Value largest = take(pad(flat(images), {1}, {0}),
                               clamp(found + 1, 0, static_cast<double>(images.size())), 0);
    return {cast(channels_first(largest), in[0].dtype())};
  }
};

struct DeformablePooling final : Operator {
  double spatial_scale = 1;
  int64_t output_dim = 0;
  int64_t group_size = 0;
  int64_t pooled_size = 0;
  int64_t part_size = 0;
  int64_t sample_per_part = 1;
  double trans_std = 0;
  bool no_trans = false;

  void declare(Declaration& d) override {
    declare_spatial_scale(d, spatial_scale);
    d.attribute("output_dim", &output_dim, "The number of output channels.", kRequired);
    d.attribute("group_size", &group_size, "The maps along each side.", kRequired);
    d.attribute("pooled_size", &pooled_size, "The bins along each side.", kRequired);
    d.attribute("part_size", &part_size,
                "The shifts along each side; by default, one for each bin.");
    d.attribute("sample_per_part", &sample_per_part, "The samples along a bin's side.");
    d.attribute("trans_std", &trans_std, "Brings trans to shares of the region's size.");
    d.attribute("no_trans", &no_trans, "Leave out trans.");
    d.input("data");
    d.input("rois");
    d.input("trans", {.present = !no_trans});
  }
  void validate() const override {
    expect_positive("output_dim", output_dim);
    expect_positive("group_size", group_size);
    expect_positive("pooled_size", pooled_size);
    expect_positive("sample_per_part", sample_per_part);
  }

  /// Which of `count` equal parts of a side each bin lies in.
  Value parts_of_bins(Graph& graph, int64_t count) const {
    return iota(graph, pooled_size) * static_cast<double>(count) / static_cast<double>(pooled_size);
  }
  /// (region, class, x or y, row, column)
  Value shifts(const Call& in) const {
    const int64_t parts = part_size == 0 ? pooled_size : part_size;
    expect_axes("trans", in[2].shape(), 4);
    const int64_t classes = std::max<int64_t>(in[2].size(1) / 2, 1);
    expect_shape("trans", in[2], {in[1].size(0), 2 * classes, parts, parts}, "rois ",
                 in[1].shape());
    require(output_dim % classes == 0, "output_dim=", output_dim, " must divide among the ",
            classes, " classes of trans");
    const Value part = parts_of_bins(in.graph(), parts);
    return reshape(take(take(widen(in[2]), part, 2), part, 3) * trans_std,
                   {in[1].size(0), classes, 2, pooled_size, pooled_size});
  }
  /// The x (0) or y (1) of the samples, on axes (region, class, row, column, down, across).
  Value places(Value rois, Value shift, int64_t i) const {
    const auto edge = [&](int64_t column, double extra) {
      return along_axis((round(slice_at(rois, 1, column)) + extra) * spatial_scale - 0.5, 0, 6);
    };
    const Value start = edge(1 + i, 0);
    const Value size = maximum(edge(3 + i, 1) - start, 0.1);
    const Value steps =
        along_axis(ramp(rois, pooled_size), 3 - i, 6) +
        along_axis(ramp(rois, sample_per_part), 5 - i, 6) / static_cast<double>(sample_per_part);
    const Value regular = start + steps * (size / static_cast<double>(pooled_size));
    if (!shift) return regular;
    return regular +
           size * reshape(slice_at(shift, 2, i), joined(without_axis(shift.shape(), 2), {1, 1}));
  }
  Values lower(Call& in) const override {
    expect_regions(in, 5);
    expect_maps(in[0], output_dim, group_size);
    const Shape& s = in[0].shape();
    const Value rois = widen(stop_gradient(in[1]));
    const Value shift = no_trans ? Value() : shifts(in);
    const int64_t classes = shift ? shift.size(1) : 1;
    const int64_t channels = output_dim / classes;
    const Value split =
        reshape(widen(in[0]), {s[0] * classes, channels, group_size * group_size, s[2], s[3]});
    const Value maps = reshape(transpose(split, {0, 2, 3, 4, 1}),
                               {split.size(0) * split.size(2), s[2], s[3], channels});
    Value map =
        along_axis(cast(slice_at(rois, 1, 0), DType::kInt64), 0, 6) * static_cast<double>(classes) +
        along_axis(iota(in.graph(), classes), 1, 6);
    for (const int64_t axis : {2, 3}) {
      map = map * static_cast<double>(group_size) +
            along_axis(parts_of_bins(in.graph(), group_size), axis, 6);
    }
    const Value x = places(rois, shift, 0);
    const Value y = places(rois, shift, 1);
    const auto within = [](Value place, double size) {
      return greater_equal(place, -0.5) * less_equal(place, size - 0.5);
    };
    const double height = length_of(in[0], 2);
    const double width = length_of(in[0], 3);
    const Value counted = expand_dims(within(y, height) * within(x, width), -1);
    const Value samples = interpolate(maps, map, clamp(y, 0, height - 1), clamp(x, 0, width - 1));
    const Value means = sum(samples * counted, {4, 5}) / maximum(sum(counted, {4, 5}), 1);
    return {cast(reshape(transpose(squeeze(means, {4, 5}), {0, 1, 4, 2, 3}),
                         {rois.size(0), output_dim, pooled_size, pooled_size}),
                 in[0].dtype())};
  }
};

const Family kFamily([] {
  define<RegionMaximum>("ROIPooling", "The largest element in each bin of each region.");
  define<DeformablePooling>("_contrib_DeformablePSROIPooling",
                            "PSROIPooling with sampled bins, each of which trans moves.");
});

}  // namespace
}  // namespace mxrt::ops

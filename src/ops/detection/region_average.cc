// Operators whose every bin is a weighted sum of pixels. How many depends on the box, and gathering
// them all would take many times the result's memory, so a routine sums them.

#include "ops/detection/regions.h"

namespace mxrt::ops {
namespace {

void declare_ratio(Declaration& d, std::string_view name, int64_t& ratio) {
  d.attribute(name, &ratio,
              "If positive, the samples along a bin's side; else one for each pixel.");
}
void declare_aligned(Declaration& d, bool& aligned) {
  d.attribute("aligned", &aligned, "The middle of a pixel is at 0.5, rather than at 0.");
}

struct RegionAlign final : Operator {
  explicit RegionAlign(bool rotated) { sampler.rotated = rotated; }
  Sampler sampler;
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
    return {pool_regions("PSROIPooling",
                         {.bins = Ints(2, pooled_size), .scale = spatial_scale, .covers = true},
                         in[0], in[1], Ints(2, groups))};
  }
};

struct MaskTarget final : Operator {
  int64_t num_rois = 0;
  int64_t num_classes = 0;
  Sampler sampler{.bins = {}, .ratio = 2};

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

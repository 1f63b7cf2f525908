// The region proposals of Faster R-CNN (Ren et al., 2015). A box names its first and last pixel, so
// its size is one more than the difference of its corners.

#include <cmath>

#include "ops/detection/box.h"

namespace mxrt::ops {
namespace {

struct Proposal final : Operator {
  /// The corners and the score of a candidate; the image and the corners of a result.
  static constexpr int64_t kColumns = 5;

  explicit Proposal(bool batched) : batched(batched) {}
  bool batched;
  int64_t before = 6000;
  int64_t after = 300;
  double threshold = 0.7;
  int64_t min_size = 16;
  std::vector<double> scales{4, 8, 16, 32}, ratios{0.5, 1, 2};
  int64_t feature_stride = 16;
  bool output_score = false;
  bool iou_loss = false;

  void declare(Declaration& d) override {
    d.attribute("rpn_pre_nms_top_n", &before, "If positive, how many of the best take part.");
    d.attribute("rpn_post_nms_top_n", &after, "The proposals for each image; too few repeat.");
    d.attribute("threshold", &threshold, "A better box suppresses above this overlap.");
    d.attribute("rpn_min_size", &min_size, "A narrower or lower box gets a score of -1.");
    d.attribute("scales", &scales, "The sizes of the anchors, in strides.");
    d.attribute("ratios", &ratios, "Their heights over their widths.");
    d.attribute("feature_stride", &feature_stride, "The image's pixels for each of cls_prob.");
    d.attribute("output_score", &output_score, "Also return the scores.");
    d.attribute("iou_loss", &iou_loss, "bbox_pred moves the corners, not the middle and size.");
    d.input("cls_prob");
    d.input("bbox_pred");
    d.input("im_info");
    d.output("output");
    if (output_score) d.output("score");
  }
  void validate() const override {
    expect_positive("rpn_post_nms_top_n", after);
    expect_positive("feature_stride", feature_stride);
    require(!scales.empty() && !ratios.empty(), "scales and ratios must not be empty");
  }
  int64_t kinds() const { return std::ssize(scales) * std::ssize(ratios); }

  /// The width and height of each anchor at one place.
  Value anchor_sizes(Value like) const {
    std::vector<double> numbers;
    for (const double ratio : ratios) {
      const double area = std::floor(std::pow(feature_stride, 2) / ratio);
      const double width = std::round(std::sqrt(area));
      for (const double scale : scales)
        numbers.insert(numbers.end(), {width * scale, std::round(width * ratio) * scale});
    }
    return reshape(vector_of(like, numbers), {kinds(), 2});
  }
  /// (batch, row, column, anchor, kColumns)
  Value candidates(Value chances, Value offsets, Value info) const {
    const Shape shape{chances.size(0), chances.size(2), chances.size(3), kinds()};
    const auto by_anchor = [&](Value x, int64_t count) {
      return reshape(transpose(x, {0, 2, 3, 1}), joined(shape, {count}));
    };
    const auto fact = [&](int64_t i) { return along_axis(slice_at(info, 1, i), 0, 5); };
    const auto either = [](Value flags) { return reduce(Reducer::kMax, flags, {4}); };
    const auto stride = static_cast<double>(feature_stride);
    const Value score = by_anchor(slice_axis(chances, 1, kinds(), 2 * kinds()), 1);
    const Value first = slice_axis(by_anchor(offsets, 4), 4, 0, 2);
    const Value second = slice_axis(by_anchor(offsets, 4), 4, 2, 4);
    const Value place =
        cast(select(iota(info.graph(), 2), positions(score, 1), positions(score, 2)), info.dtype());
    const Value size = anchor_sizes(info);
    const Value middle = place * stride + (stride - 1) / 2;
    const Value centre = iou_loss ? middle : first * size + middle;
    const Value reach = ((iou_loss ? size : exp(second) * size) - 1) * 0.5;
    const Value image = concat({fact(1), fact(0)}, 4);
    const Value low = clamp(iou_loss ? centre - reach + first : centre - reach, 0, image - 1);
    const Value high = clamp(iou_loss ? centre + reach + second : centre + reach, 0, image - 1);
    const Value least = fact(2) * static_cast<double>(min_size);
    const Value small = either(less(high - low + 1, least));
    const Value padding = either(greater_equal(place, floor(image / stride)));
    const Value growth = small * least * 0.5;
    return concat({low - growth, high + growth, select(small + padding, -1, score)}, 4);
  }
  /// The best rows that do not overlap. If they are too few, they repeat.
  Value choose(Value rows) const {
    const Value scores = slice_at(rows, 2, 4);
    const Value last = full_like(scores, -std::numeric_limits<double>::infinity());
    const auto [order, count] =
        rank_valid(select(is_nan(scores), last, scores), full_like(scores, 1), before);
    const Value sorted = take_rows(rows, order);
    const Value covered = concat({slice_axis(sorted, 2, 0, 2), slice_axis(sorted, 2, 2, 4) + 1}, 2);
    const Value kept = suppress({covered, {}, count, threshold, {}, after}).places;
    return take_rows(sorted,
                     take_rows(kept, mod(positions(kept, 1), sum(greater_equal(kept, 0), {1}))));
  }
  Values lower(Call& in) const override {
    const Shape& s = in[0].shape();
    expect_axes("cls_prob", s, 4);
    expect_float("cls_prob", in[0].dtype());
    require(in[0].size() > 0 && (batched || s[0] == 1), "cls_prob has shape ", s,
            ", but must hold one image. MultiProposal takes one or more.");
    expect_shape("cls_prob", in[0], {s[0], 2 * kinds(), s[2], s[3]}, "scales ", scales,
                 " with ratios ", ratios);
    expect_shape("bbox_pred", in[1], {s[0], 4 * kinds(), s[2], s[3]}, "cls_prob ", s);
    expect_shape("im_info", in[2], {s[0], 3}, "a height, a width and a scale for each image");
    const Value rows = reshape(stop_gradient(candidates(widen(in[0]), widen(in[1]), widen(in[2]))),
                               {s[0], s[2] * s[3] * kinds(), kColumns});
    const Value best = choose(rows);
    const Value image = broadcast_to(cast(positions(best, 0), best.dtype()), {s[0], after, 1});
    Values outputs{concat({image, slice_axis(best, 2, 0, 4)}, 2)};
    if (output_score) outputs.push_back(slice_at(best, 2, 4));
    for (Value& y : outputs) y = cast(reshape(y, {s[0] * after, y.size(2)}), in[0].dtype());
    return outputs;
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& s = shapes.inputs[0];
    if (!s) return;
    expect_axes("cls_prob", *s, 4);
    merge(shapes.inputs[1], Shape{(*s)[0], 4 * kinds(), (*s)[2], (*s)[3]});
    merge(shapes.inputs[2], Shape{(*s)[0], 3});
  }
};

const Family kFamily([] {
  define("_contrib_Proposal", "The best boxes of one image that do not overlap, each after a 0.",
         Proposal(false));
  define("_contrib_MultiProposal",
         "The best boxes of each image that do not overlap, each after the image's number.",
         Proposal(true));
});

}  // namespace
}  // namespace mxrt::ops

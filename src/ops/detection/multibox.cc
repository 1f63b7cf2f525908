// The anchors, training targets and detections of SSD (Liu et al., 2016). Boxes are corners, as
// shares of the image's size. Class 0 of a prediction is the background.

#include <cmath>

#include "ops/detection/box.h"
#include "ops/nn/softmax.h"

namespace mxrt::ops {
namespace {

void expect_anchors(Value anchor) {
  expect_boxes("anchor", anchor);
  expect_shape("anchor", anchor, {1, anchor.size() / 4, 4}, "a list of boxes");
}

struct Coding : Operator {
  std::vector<double> variances{0.1, 0.1, 0.2, 0.2};

  void declare_variances(Declaration& d) {
    d.attribute("variances", &variances, "The units of the four offsets of a box.");
  }
  void validate() const override {
    require(variances.size() == 4, "variances must hold 4 numbers, but is ", variances);
  }
};

struct Prior final : Operator {
  std::vector<double> sides{1}, ratios{1}, steps{-1, -1}, offsets{0.5, 0.5};
  bool clip = false;

  void declare(Declaration& d) override {
    d.attribute("sizes", &sides, "The sizes, each of which is used with the first ratio.");
    d.attribute("ratios", &ratios, "Widths over heights; the others go with the first size.");
    d.attribute("clip", &clip, "Cut the boxes to the image.");
    d.attribute("steps", &steps,
                "The height and width of a pixel; by default they fill the image.");
    d.attribute("offsets", &offsets, "The y and x of the boxes' middle within a pixel.");
    d.input("data");
  }
  void validate() const override {
    require(!sides.empty() && !ratios.empty(), "sizes and ratios must not be empty");
    require(steps.size() == 2 && steps[0] * steps[1] >= 0,
            "steps must hold two numbers of one sign, but is ", steps);
    require(offsets.size() == 2, "offsets must hold two numbers, but is ", offsets);
  }
  Values lower(Call& in) const override {
    expect_rank("data", in[0].shape(), 4);
    expect_float("data", in[0].dtype());
    const Value x = widen(in[0]);
    std::vector<double> reaches;
    const auto add_box = [&](double side, double ratio) {
      const double across = side * std::sqrt(ratio) * length_of(x, 2) / length_of(x, 3) / 2;
      const double down = side / std::sqrt(ratio) / 2;
      reaches.insert(reaches.end(), {-across, -down, across, down});
    };
    for (const double side : sides) add_box(side, ratios[0]);
    for (size_t i = 1; i < ratios.size(); ++i) add_box(sides[0], ratios[i]);
    const auto middles = [&](int64_t i) {
      const double step = steps[0] > 0 && steps[1] > 0 ? steps[i] : 1 / length_of(x, i + 2);
      return along_axis((ramp(x, x.size(i + 2)) + offsets[i]) * step, i, 3);
    };
    const Value is_y = cast(mod(iota(in.graph(), std::ssize(reaches)), 2), x.dtype());
    const Value corners = select(is_y, middles(0), middles(1)) + vector_of(x, reaches);
    return {cast(reshape(clip ? clamp(corners, 0, 1) : corners, {1, corners.size() / 4, 4}),
                 in[0].dtype())};
  }
};

struct Target final : Coding {
  static constexpr int64_t kNegative = -1;
  static constexpr int64_t kIgnored = -2;

  double overlap_threshold = 0.5;
  double ignore_label = -1;
  double mining_ratio = -1;
  double mining_thresh = 0.5;
  int64_t least_negatives = 0;

  void declare(Declaration& d) override {
    d.attribute("overlap_threshold", &overlap_threshold, "An anchor is positive above this.");
    d.attribute("ignore_label", &ignore_label, "The class given to anchors that are left out.");
    d.attribute("negative_mining_ratio", &mining_ratio,
                "If positive, keep only so many negatives for each positive: the hardest.");
    d.attribute("negative_mining_thresh", &mining_thresh, "Those must overlap less than this.");
    d.attribute("minimum_negative_samples", &least_negatives, "The fewest of them to keep.");
    declare_variances(d);
    d.input("anchor");
    d.input("label");
    d.input("cls_pred");
    for (const char* name : {"loc_target", "loc_mask", "cls_target"}) d.output(name);
  }

  /// Which of the candidates are the hardest, for their number of positives. `emptiness` is the
  /// background's chance.
  Value mine_negatives(Value candidates, Value emptiness, Value positive) const {
    const Value hardness = select(is_nan(emptiness), -2, -emptiness);
    const auto [order, count] = rank_valid(hardness, candidates, 0);
    const Value by_ratio =
        cast(cast(sum(positive, {1}), DType::kFloat64) * mining_ratio, DType::kInt64);
    const Value wanted = minimum(maximum(by_ratio, static_cast<double>(least_negatives)), count);
    return put_along(full_like(order, 0), order, less(positions(order, 1), wanted), 1,
                     Combine::kReplace);
  }
  /// Gives each anchor its object, kNegative or kIgnored.
  Value assign(Value overlaps, Value objects, Value scores) const {
    const auto whole = [](Value flags) { return cast(flags, DType::kInt64); };
    const Value real =
        select(cast(less(positions(overlaps, 2), objects), overlaps.dtype()), overlaps, -1);
    const Value best = reduce(Reducer::kMax, real, {2});
    Value match = match_objects(overlaps, objects);
    if (overlap_threshold > 0) {
      match = select(less(match, 0) * whole(greater(best, overlap_threshold)),
                     arg_reduce(Reducer::kMax, real, 2), match);
    }
    const Value positive = greater_equal(match, 0);
    Value negative = greater(objects, 0);
    if (mining_ratio > 0) {
      negative = mine_negatives(negative * (1 - positive) * whole(less(best, mining_thresh)),
                                slice_at(swap_axes(softmax(scores, 1), 1, 2), 2, 0), positive);
    }
    return select(positive, match, select(negative, kNegative, kIgnored));
  }

  Values lower(Call& in) const override {
    expect_anchors(in[0]);
    require(in[1].rank() == 3 && in[1].size(1) >= 1 && in[1].size(2) >= 5, "label has shape ",
            in[1].shape(), ", but needs rows of a class and 4 corners for each image");
    expect_axes("cls_pred", in[2].shape(), 3);
    const Shape shape{in[1].size(0), in[0].size(1)};
    expect_shape("cls_pred", in[2], {shape[0], in[2].size(1), shape[1]}, "anchor ", in[0].shape(),
                 " with label ", in[1].shape());
    const Value label = fixed(in[1]);
    const Value overlaps = overlap({expand_dims(fixed(in[0]), 2), "corner"},
                                   {expand_dims(slice_axis(label, 2, 1, 5), 1), "corner"});
    const Value objects = sum(equal(cumulative_sum(equal(slice_at(label, 2, 0), -1), 1), 0), {1});
    const Value match = assign(overlaps, cast(objects, DType::kInt64), fixed(in[2]));
    const Value truth = take_rows(label, match);
    const Value kind = cast(match, label.dtype());
    const Value positive = greater_equal(kind, 0);
    const Value offsets =
        Boxes(slice_axis(truth, 2, 1, 5), "corner").offsets_from({fixed(in[0]), "corner"}) /
        vector_of(label, variances);
    Values outputs{select(positive, offsets, 0), broadcast_to(positive, offsets.shape()),
                   select(positive, slice_at(truth, 2, 0) + 1,
                          select(equal(kind, kNegative), 0, ignore_label))};
    for (Value& y : outputs) y = cast(reshape(y, {shape[0], shape[1] * y.size(2)}), in[0].dtype());
    return outputs;
  }
};

struct Detection final : Coding {
  bool clip = true;
  double threshold = 0.01;
  int64_t background_id = 0;
  double nms_threshold = 0.5;
  bool force_suppress = false;
  int64_t nms_topk = -1;

  void declare(Declaration& d) override {
    d.attribute("clip", &clip, "Cut the boxes to the image.");
    d.attribute("threshold", &threshold, "The least score of a detection.");
    d.attribute("background_id", &background_id, "The background's class, which must be 0.");
    d.attribute("nms_threshold", &nms_threshold, "A better box suppresses from this overlap on.");
    d.attribute("force_suppress", &force_suppress, "Let boxes suppress those of other classes.");
    declare_variances(d);
    d.attribute("nms_topk", &nms_topk, "If positive, suppress all but so many of the best.");
    d.input("cls_prob");
    d.input("loc_pred");
    d.input("anchor");
  }
  void validate() const override {
    Coding::validate();
    require(background_id == 0, "background_id must be 0, not ", background_id);
  }

  /// For rows of class, score and corners.
  Value thin_out(Value rows) const {
    const Value scores = slice_at(rows, 2, 1);
    const Value valid = greater_equal(scores, threshold);
    const auto before = [&](Value count, Value x) {
      return select(cast(less(positions(x, 1), count), x.dtype()), x, -1);
    };
    const auto [in_place, found] = rank_valid(full_like(scores, 0), valid, 0);
    const Value listed = take_rows(rows, in_place);
    if (nms_threshold <= 0 || nms_threshold > 1) return before(found, listed);
    const auto [order, count] = rank_valid(scores, valid, nms_topk);
    const Value sorted = take_rows(rows, order);
    const Value classes = slice_at(sorted, 2, 0);
    const Value is_kept = suppress({.corners = slice_axis(sorted, 2, 2, 6),
                                    .classes = force_suppress ? Value() : classes,
                                    .count = count,
                                    .threshold = nms_threshold,
                                    .most = order.size(1),
                                    .inclusive = true})
                              .is_kept;
    const Value kept = select(cast(is_kept, rows.dtype()), classes, -1);
    // As in 1.9.1, the rows after the best stay unsorted.
    const Value rest = slice_axis(listed, 1, order.size(1), rows.size(1));
    // Not `pad`, which vanishes where there is no rest: an export needs the same steps at any size.
    return before(found, concat({concat({kept, full_like(slice_at(rest, 2, 0), -1)}, 1),
                                 slice_axis(concat({sorted, rest}, 1), 2, 1, 6)},
                                2));
  }
  Values lower(Call& in) const override {
    expect_anchors(in[2]);
    const int64_t anchors = in[2].size(1);
    require(in[0].rank() == 3 && in[0].size(1) >= 2 && in[0].size(2) == anchors,
            "cls_prob has shape ", in[0].shape(), ", but needs (batch, 2 or more classes, ",
            anchors, " anchors)");
    const int64_t batch = in[0].size(0);
    expect_shape("loc_pred", in[1], {batch, anchors * 4}, "cls_prob ", in[0].shape());
    const Value chances = swap_axes(slice_axis(fixed(in[0]), 1, 1, in[0].size(1)), 1, 2);
    const Value offsets =
        reshape(fixed(in[1]), {batch, anchors, 4}) * vector_of(chances, variances);
    const Value boxes = Boxes(fixed(in[2]), "corner")
                            .moved(slice_axis(offsets, 2, 0, 2), slice_axis(offsets, 2, 2, 4));
    const Value rows =
        concat({cast(arg_reduce(Reducer::kMax, chances, 2), chances.dtype()),
                reduce(Reducer::kMax, chances, {2}), clip ? clamp(boxes, 0, 1) : boxes},
               2);
    return {cast(rows.size() > 0 ? thin_out(rows) : rows, in[0].dtype())};
  }
};

const Family kFamily([] {
  define<Prior>("_contrib_MultiBoxPrior", "Anchor boxes around each pixel of data.");
  define<Target>("_contrib_MultiBoxTarget",
                 "The offsets, their mask and the class that each anchor should predict. A label "
                 "of class -1 ends an image's list.");
  define<Detection>("_contrib_MultiBoxDetection",
                    "Rows of class, score and corners. A suppressed row has class -1.");
});

}  // namespace
}  // namespace mxrt::ops

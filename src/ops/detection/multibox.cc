// The anchors, training targets and detections of SSD (Liu et al., 2016). Boxes are corners, as
// shares of the image's size. Class 0 of a prediction is the background.

#include <cmath>

#include "ops/detection/box.h"
#include "ops/host_work.h"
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

  /// Gives each object in turn, the best pair first, an anchor of its own.
  template <class T>
  static void match_objects(const T* overlaps, int64_t stride, int64_t objects,
                            std::span<int64_t> match) {
    for (Ints waiting = axis_range(0, objects); !waiting.empty();) {
      T best = 1e-6F;
      int64_t anchor = -1;
      int64_t object = -1;
      for (int64_t a = 0; a < std::ssize(match); ++a) {
        for (const int64_t o : waiting) {
          if (match[a] < 0 && overlaps[a * stride + o] > best)
            std::tie(best, anchor, object) = std::tuple(overlaps[a * stride + o], a, o);
        }
      }
      if (anchor < 0) return;
      match[anchor] = object;
      erase(waiting, object);
    }
  }
  /// Gives each anchor its object, kNegative or kIgnored. `emptiness` is the background's chance.
  template <class T>
  void assign(const T* overlaps, int64_t stride, int64_t objects, const T* emptiness,
              std::span<int64_t> match) const {
    std::ranges::fill(match, mining_ratio > 0 || objects == 0 ? kIgnored : kNegative);
    if (objects == 0) return;
    match_objects(overlaps, stride, objects, match);
    Ints negatives;
    double positives = 0;
    for (int64_t a = 0; a < std::ssize(match); ++a) {
      const T* row = overlaps + a * stride;
      const T* best = std::max_element(row, row + objects);
      if (match[a] < 0 && overlap_threshold > 0 && *best > static_cast<T>(overlap_threshold))
        match[a] = best - row;
      if (match[a] >= 0) ++positives;
      if (match[a] == kIgnored && *best < static_cast<T>(mining_thresh)) negatives.push_back(a);
    }
    sort_falling(negatives, [&](int64_t a) { return -emptiness[a]; });
    const auto wanted = std::max(static_cast<int64_t>(positives * mining_ratio), least_negatives);
    for (int64_t i = 0; i < std::min(wanted, std::ssize(negatives)); ++i)
      match[negatives[i]] = kNegative;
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
    const auto assign_all = [self = *this]<class T>(T, const HostArrays& in,
                                                    const HostArrays& out) {
      const int64_t anchors = in[0].size(1);
      in_parallel(in[0].size(0), [&](int64_t i) {
        self.assign(in[0].as<T>().data() + i * anchors * in[0].size(2), in[0].size(2),
                    static_cast<int64_t>(in[1].as<T>()[i]), in[2].as<T>().data() + i * anchors,
                    out[0].as<int64_t>().subspan(i * anchors, anchors));
      });
    };
    const Value match =
        on_host({overlaps, objects, slice_at(softmax(fixed(in[2]), 1), 1, 0)}, DType::kInt64,
                {joined(shape, {1})}, for_either_real(assign_all))[0];
    const Value truth = take_along(label, maximum(match, 0), 1);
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
  /// Class, score and corners.
  static constexpr int64_t kColumns = 6;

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

  template <class T>
  void thin_out(const T* rows, std::span<T> result) const {
    const auto row = [&](int64_t i) { return rows + i * kColumns; };
    Ints found;
    for (int64_t i = 0; i < std::ssize(result) / kColumns; ++i) {
      if (row(i)[1] >= static_cast<T>(threshold)) found.push_back(i);
    }
    Ints kept = found;
    int64_t ranked = std::ssize(found);
    if (nms_threshold > 0 && nms_threshold <= 1) {
      sort_falling(kept, [&](int64_t i) { return row(i)[1]; });
      if (nms_topk > 0) ranked = std::min(ranked, nms_topk);
      kept.resize(ranked);
      std::ranges::copy(kept, found.begin());  // as in 1.9.1, the rows after these stay unsorted
      kept = survivors(kept, -1, [&](int64_t a, int64_t b) {
        return (force_suppress || row(a)[0] == row(b)[0]) &&
               Box(row(a) + 2).overlap(Box(row(b) + 2)) >= static_cast<T>(nms_threshold);
      });
    }
    std::ranges::fill(result, -1);
    auto next_kept = kept.begin();
    for (int64_t i = 0; i < std::ssize(found); ++i) {
      std::copy_n(row(found[i]) + 1, kColumns - 1, &result[i * kColumns + 1]);
      if (i < ranked && next_kept != kept.end() && *next_kept == found[i])
        result[i * kColumns] = row(*next_kept++)[0];
    }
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
    const auto thin_all = [self = *this]<class T>(T, const HostArrays& in, const HostArrays& out) {
      const int64_t size = in[0].size(1) * kColumns;
      in_parallel(in[0].size(0), [&](int64_t i) {
        self.thin_out(in[0].as<T>().data() + i * size, out[0].as<T>().subspan(i * size, size));
      });
    };
    return {cast(on_host({rows}, rows.dtype(), {rows.shape()}, for_either_real(thin_all))[0],
                 in[0].dtype())};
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

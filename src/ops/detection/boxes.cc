// Operators that compare, code, match and thin out boxes. None but box_nms has a gradient.

#include "ops/detection/box.h"

namespace mxrt::ops {
namespace {

struct BoxOverlap final : Operator {
  std::string format = "corner";

  void declare(Declaration& d) override {
    declare_format(d, "format", format);
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    expect_boxes("lhs", in[0]);
    expect_boxes("rhs", in[1]);
    const Value table = overlap({reshape(fixed(in[0]), {in[0].size() / 4, 1, 4}), format},
                                {reshape(fixed(in[1]), {in[1].size() / 4, 4}), format});
    const Shape shape = joined(without_axis(in[0].shape(), -1), without_axis(in[1].shape(), -1));
    return {cast(reshape(table, shape), in[0].dtype())};
  }
};

struct BoxEncode final : Operator {
  void declare(Declaration& d) override {
    for (const char* name : {"samples", "matches", "anchors", "refs", "means", "stds"})
      d.input(name);
    d.outputs(2);
  }
  Values lower(Call& in) const override {
    expect_axes("samples", in[0].shape(), 2);
    expect_shape("matches", in[1], in[0].shape(), "samples");
    expect_shape("anchors", in[2], joined(in[0].shape(), {4}), "samples ", in[0].shape());
    expect_axes("refs", in[3].shape(), 3);
    expect_shape("refs", in[3], {in[0].size(0), in[3].size(1), 4}, "samples ", in[0].shape());
    expect_shape("means", in[4], {4}, "a box");
    expect_shape("stds", in[5], {4}, "a box");
    const Value positive = expand_dims(greater(fixed(in[0]), 0.5), 2);
    const Value matches = select(positive, expand_dims(fixed(in[1]), 2), 0);
    const Boxes truth(take_along(fixed(in[3]), matches, 1), "corner");
    const Value offsets =
        (truth.offsets_from({fixed(in[2]), "corner"}) - fixed(in[4])) / fixed(in[5]);
    return {cast(select(positive, offsets, 0), in[0].dtype()),
            cast(broadcast_to(positive, offsets.shape()), in[0].dtype())};
  }
};

struct BoxDecode final : Operator {
  std::vector<double> deviations{1, 1, 1, 1};
  double clip = -1;
  std::string format = "center";

  void declare(Declaration& d) override {
    d.attribute("std0", &deviations.at(0), "Multiplies the shift in x.");
    d.attribute("std1", &deviations.at(1), "Multiplies the shift in y.");
    d.attribute("std2", &deviations.at(2), "Multiplies the logarithm of the stretch in x.");
    d.attribute("std3", &deviations.at(3), "Multiplies the logarithm of the stretch in y.");
    d.attribute("clip", &clip, "If positive, the most that those logarithms may be.");
    declare_format(d, "format", format);
    d.input("data");
    d.input("anchors");
  }
  Values lower(Call& in) const override {
    expect_axes("data", in[0].shape(), 3);
    expect_boxes("data", in[0]);
    expect_shape("anchors", in[1], {1, in[0].size(1), 4}, "data ", in[0].shape());
    const Value offsets = fixed(in[0]) * vector_of(widen(in[0]), deviations);
    const Value stretch = slice_axis(offsets, 2, 2, 4);
    const Value boxes =
        Boxes(fixed(in[1]), format)
            .moved(slice_axis(offsets, 2, 0, 2), clip > 0 ? minimum(stretch, clip) : stretch);
    return {cast(boxes, in[0].dtype())};
  }
};

struct BoxSuppression final : ShapePreserving {
  double overlap_thresh = 0.5;
  double valid_thresh = 0;
  int64_t topk = -1;
  int64_t coord_start = 2;
  int64_t score_index = 1;
  int64_t id_index = -1;
  int64_t background_id = -1;
  bool force_suppress = false;
  std::string in_format = "corner";
  std::string out_format = "corner";

  void declare(Declaration& d) override {
    d.attribute("overlap_thresh", &overlap_thresh, "A better box suppresses above this overlap.");
    d.attribute("valid_thresh", &valid_thresh, "Only boxes with a higher score take part.");
    d.attribute("topk", &topk, "If positive, only so many of the best take part; 0 copies data.");
    d.attribute("coord_start", &coord_start, "The first of the box's four columns.");
    d.attribute("score_index", &score_index, "The column of the score.");
    d.attribute("id_index", &id_index, "The column of the class, or -1 if there is none.");
    d.attribute("background_id", &background_id, "The class whose boxes take no part.");
    d.attribute("force_suppress", &force_suppress, "Let boxes suppress those of other classes.");
    declare_format(d, "in_format", in_format);
    declare_format(d, "out_format", out_format);
    d.input("data");
    d.output("output0");
  }
  Value with_format(Value rows, std::string_view format) const {
    if (format == in_format) return rows;
    const Boxes boxes(slice_axis(rows, 2, coord_start, coord_start + 4), in_format);
    return overwrite(rows, boxes.as(format), {0, 0, coord_start}, {1, 1, 1});
  }
  /// The rows that survive, the best first, and then rows of -1.
  Value choose(Value rows) const {
    const Value scores = slice_at(rows, 2, score_index);
    Value valid = greater(scores, valid_thresh);
    if (id_index >= 0)
      valid = valid * not_equal(slice_at(rows, 2, id_index), static_cast<double>(background_id));
    const auto [order, count] = rank_valid(scores, valid, topk);
    const Value sorted = take_rows(rows, order);
    const bool by_class = id_index >= 0 && !force_suppress;
    const Value kept = suppress({.corners = slice_axis(with_format(sorted, "corner"), 2,
                                                       coord_start, coord_start + 4),
                                 .classes = by_class ? slice_at(sorted, 2, id_index) : Value(),
                                 .count = count,
                                 .threshold = overlap_thresh,
                                 .most = order.size(1)})
                           .places;
    const Value best = select(cast(less(kept, 0), rows.dtype()), -1,
                              with_format(take_rows(sorted, kept), out_format));
    return pad(best, {0, 0, 0}, {0, rows.size(1) - best.size(1), 0}, -1);
  }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_rank("data", data, 2);
    expect_float("data", in[0].dtype());
    const int64_t columns = data.back();
    require(coord_start >= 0 && coord_start <= columns - 4 && score_index >= 0 &&
                score_index < columns && id_index < columns,
            "coord_start=", coord_start, ", score_index=", score_index, " and id_index=", id_index,
            " must lie within the ", columns, " columns of data");
    const Shape lists{element_count(data, 0, in[0].rank() - 2), in[0].size(-2)};
    const Value rows = reshape(widen(in[0]), joined(lists, {columns}));
    if (topk == 0 || rows.size() == 0) return {in[0]};
    return {cast(reshape(choose(rows), data), in[0].dtype())};
  }
};

struct BipartiteMatching final : Operator {
  bool is_ascend = false;
  double threshold = 0;
  int64_t topk = -1;

  void declare(Declaration& d) override {
    d.attribute("is_ascend", &is_ascend, "A lower score is better.");
    d.attribute("threshold", &threshold, "Only pairs with a better score are matched.", kRequired);
    d.attribute("topk", &topk, "If positive, stop at one match more than this, as 1.9.1 does.");
    d.input("data");
    d.outputs(2);
  }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_rank("data", data, 2);
    expect_float("data", in[0].dtype());
    const int64_t rows = in[0].size(-2);
    const int64_t columns = in[0].size(-1);
    const double sense = is_ascend ? -1 : 1;
    const Value scores =
        reshape(fixed(in[0]), {element_count(data, 0, in[0].rank() - 2), rows * columns, 1}) *
        sense;
    const Values found =
        match_ranked(rank_valid(scores, greater(scores, threshold * sense), 0), rows, columns,
                     std::min({rows, columns, topk > 0 ? std::min(topk, rows) + 1 : rows}));
    return {cast(reshape(found[0], without_axis(data, -1)), in[0].dtype()),
            cast(reshape(found[1], without_axis(data, -2)), in[0].dtype())};
  }
};

const Family kFamily([] {
  define<BoxOverlap>("_contrib_box_iou", "Intersection over union, for each pair of boxes.");
  define<BoxEncode>("_contrib_box_encode",
                    "The standardized offsets from each positive anchor to the box of refs that it "
                    "matches, and a mask of those anchors.");
  define<BoxDecode>("_contrib_box_decode", "The corners of the anchors, moved by the offsets.");
  define<BoxSuppression>("_contrib_box_nms _contrib_box_non_maximum_suppression",
                         "The rows whose box no better one overlaps, by falling score; then -1.");
  define<BipartiteMatching>("_contrib_bipartite_matching",
                            "Pairs rows with columns, best score first. Returns the column of each "
                            "row and the row of each column, or -1.");
});

}  // namespace
}  // namespace mxrt::ops

// The indexing of an imported model. A negative index counts from the end, and one that is out of
// range is an error.

#include <cmath>

#include "ops/detection/box.h"

namespace mxrt::ops {
namespace {

Value from_start(Value indices, double size) {
  const Value places = cast(indices, DType::kInt64);
  return places + less(places, 0) * size;
}

struct Take final : Operator {
  int64_t axis = 0;
  bool elements = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis that the indices are on.");
    d.attribute("elements", &elements, "Each index picks one element, not a slice.");
    d.input("data");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    const Value places = from_start(in[1], length_of(in[0], axis));
    return {elements ? take_along(in[0], places, axis) : take(in[0], places, axis)};
  }
};

struct Put final : Operator {
  int64_t axis = 0;
  bool adds = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis that the indices are on.");
    d.attribute("adds", &adds, "Add the updates. Otherwise the last for each place wins.");
    d.input("data");
    d.input("indices", kAnyDType);
    d.input("updates");
  }
  Values lower(Call& in) const override {
    const Value places = from_start(in[1], length_of(in[0], axis));
    return {put_along(in[0], places, in[2], axis, adds ? Combine::kAdd : Combine::kReplace)};
  }
};

struct SuppressBoxes final : Operator {
  void declare(Declaration& d) override {
    d.input("boxes");
    d.input("scores");
    d.input("limits");
    d.output("output", DType::kInt64);
  }
  /// `limits` holds the most boxes to keep, the largest overlap, and the score to exceed.
  Values lower(Call& in) const override {
    const Shape& shape = in[1].shape();
    expect_axes("scores", shape, 3);
    expect_float("scores", in[1].dtype());
    expect_shape("boxes", in[0], {shape[0], shape[2], 4}, "scores ", shape);
    expect_shape("limits", in[2], {3}, "a count, an overlap and a score");
    if (in[1].size() == 0) return {constant(in.graph(), -1, DType::kInt64, shape)};
    const auto limit = [&](int64_t i) { return slice_at(fixed(in[2]), 0, i); };
    const int64_t boxes = shape[2];
    const Value scores = reshape(fixed(in[1]), {shape[0] * shape[1], boxes, 1});
    const auto [order, count] = rank_valid(scores, greater(scores, limit(2)), 0);
    const Value sorted = take_rows(fixed(in[0]), reshape(order, {shape[0], shape[1] * boxes, 1}));
    const Value kept =
        suppress({.corners = reshape(sorted, {scores.size(0), boxes, 4}),
                  .classes = {},
                  .count = count,
                  .threshold = limit(1),
                  .limit = cast(minimum(limit(0), static_cast<double>(boxes)), DType::kInt64),
                  .most = boxes})
            .places;
    return {reshape(select(less(kept, 0), -1, take_rows(order, kept)), shape)};
  }
};

const Family kFamily([] {
  define<Take>("_onnx_gather", "The slices or the elements at some indices.");
  define<Put>("_onnx_scatter", "data with single elements updated.");
  define<SuppressBoxes>("_onnx_nms",
                        "For each image and class, the best boxes that do not overlap, then -1.");
});

}  // namespace
}  // namespace mxrt::ops

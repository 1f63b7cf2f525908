// Operators that join arrays along an axis, or cut one into parts.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct ConcatOp final : Operator {
  int64_t count = 1;
  int64_t dim = 1;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.attribute("dim", &dim, "The axis to join along.");
    d.inputs("arg", count);
  }
  Values lower(Call& in) const override { return {concat(in.inputs(), dim)}; }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape common;
    const auto learn = [&](PartialShape shape) {
      if (shape) (*shape)[normalize_axis(dim, std::ssize(*shape))] = kUnknown;
      merge(common, shape);
    };
    learn(shapes.outputs[0]);
    for (const PartialShape& shape : shapes.inputs) learn(shape);
    if (!common) return;
    const int64_t axis = normalize_axis(dim, std::ssize(*common));
    int64_t total = 0;
    for (PartialShape& shape : shapes.inputs) {
      merge(shape, common);
      const int64_t size = shape.value_or(*common)[axis];
      total = total == kUnknown || size == kUnknown ? kUnknown : total + size;
    }
    (*common)[axis] = total;
    merge(shapes.outputs[0], common);
  }
};

struct Stack final : Operator {
  int64_t axis = 0;
  int64_t count = 1;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The place of the new axis in the result.");
    d.input_count("num_args", &count);
    d.inputs("arg", count);
  }
  Values lower(Call& in) const override {
    Values parts;
    for (const Value part : in.inputs()) {
      expect_shape("an input", part, in[0].shape(), "stacking it with the first");
      parts.push_back(expand_dims(part, axis));
    }
    return {concat(parts, axis)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    std::vector<PartialShape*> all;
    for (PartialShape& shape : shapes.inputs) all.push_back(&shape);
    unify(all);
    if (PartialShape shape = shapes.inputs[0]) {
      shape->insert(shape->begin() + normalize_axis(axis, std::ssize(*shape) + 1), count);
      merge(shapes.outputs[0], shape);
    }
  }
};

struct Splitting : Operator {
  int64_t axis = 1;
  bool squeeze_axis = false;

  void declare_axis(Declaration& d) {
    d.attribute("axis", &axis, "The axis to cut.");
    d.attribute("squeeze_axis", &squeeze_axis, "Remove that axis, whose parts must have size 1.");
    d.input("data");
  }
  /// The parts that begin at `starts`.
  Values cut(Value x, const Ints& starts) const {
    Values parts;
    for (size_t i = 0; i < starts.size(); ++i) {
      const int64_t end = i + 1 < starts.size() ? starts[i + 1] : x.size(axis);
      require(0 <= starts[i] && starts[i] <= end && end <= x.size(axis), "indices ", starts,
              " must rise from 0 to at most ", x.size(axis));
      const Value part = slice_axis(x, axis, starts[i], end);
      parts.push_back(squeeze_axis ? squeeze(part, {axis}) : part);
    }
    return parts;
  }
  /// The first parts are one longer if they cannot all be equal.
  Values cut_evenly(Value x, int64_t count) const {
    Ints starts;
    for (int64_t i = 0; i < count; ++i)
      starts.push_back(i * (x.size(axis) / count) + std::min(i, x.size(axis) % count));
    return cut(x, starts);
  }
};

struct SliceChannel final : Splitting {
  int64_t num_outputs = 1;

  void declare(Declaration& d) override {
    d.attribute("num_outputs", &num_outputs, "The number of equal parts.", kRequired);
    declare_axis(d);
    d.outputs(num_outputs);
  }
  void validate() const override {
    require(num_outputs >= 1, "num_outputs must be positive, not ", num_outputs);
  }
  Values lower(Call& in) const override {
    require(in[0].size(axis) % num_outputs == 0, "axis ", axis, " of data ", in[0].shape(),
            " does not divide into ", num_outputs, " equal parts");
    return cut_evenly(in[0], num_outputs);
  }
  void complete_shapes(PartialShapes& shapes) const override {
    if (PartialShape part = shapes.inputs[0]) {
      int64_t& size = (*part)[normalize_axis(axis, std::ssize(*part))];
      if (size != kUnknown) size /= num_outputs;
      merge(shapes.outputs[0], squeeze_axis ? without_axis(*part, axis) : *part);
    }
    std::vector<PartialShape*> parts;
    for (PartialShape& shape : shapes.outputs) parts.push_back(&shape);
    unify(parts);
    if (PartialShape whole = shapes.outputs[0]) {
      const int64_t place = normalize_axis(axis, std::ssize(*whole) + (squeeze_axis ? 1 : 0));
      if (squeeze_axis) whole->insert(whole->begin() + place, 1);
      if ((*whole)[place] != kUnknown) (*whole)[place] *= num_outputs;
      merge(shapes.inputs[0], whole);
    }
  }
};

struct SplitV2 final : Splitting {
  Ints indices;
  int64_t sections = 0;

  void declare(Declaration& d) override {
    d.attribute("indices", &indices, "Where each part begins.", kRequired);
    declare_axis(d);
    d.attribute("sections", &sections, "If positive, the number of parts, instead of indices.");
    d.outputs(sections > 0 ? sections : std::ssize(indices));
  }
  Values lower(Call& in) const override {
    if (sections > 0) return cut_evenly(in[0], sections);
    if (!in.mode().numpy_shape || squeeze_axis) return cut(in[0], indices);
    // As Python's slices, these may be negative, fall, or lie outside.
    const int64_t size = in[0].size(axis);
    const auto place = [&](size_t i) {
      const int64_t index = i < indices.size() ? indices[i] : size;
      return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
    };
    Values parts;
    for (size_t i = 0; i < indices.size(); ++i)
      parts.push_back(slice_axis(in[0], axis, place(i), std::max(place(i), place(i + 1))));
    return parts;
  }
};

const Family kFamily([] {
  define<ConcatOp>("Concat concat", "Joins arrays along an axis that they have.");
  define<Stack>("stack", "Joins arrays of one shape along a new axis.");
  define<SliceChannel>("SliceChannel split", "Cuts an array into equal parts.");
  define<SplitV2>("_split_v2", "Cuts an array at given positions, or into near-equal parts.");
});

}  // namespace
}  // namespace mxrt::ops

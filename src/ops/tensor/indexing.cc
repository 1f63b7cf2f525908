// Operators that select elements by the contents of another array.

#include "ops/nn/softmax.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Brings indices into [0, size) by `mode`. With "raise" they stay, for the gather to refuse.
Value bounded(Value indices, int64_t size, std::string_view mode) {
  indices = cast(indices, DType::kInt64);
  if (mode == "clip") return clamp(indices, 0, static_cast<double>(size - 1));
  return mode == "wrap" ? mod(indices, static_cast<double>(size)) : indices;
}

struct Take final : Operator {
  int64_t axis = 0;
  std::string mode = "clip";

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to select along.");
    d.attribute("mode", &mode, "What to do with an index out of range.", Need::kOptional,
                "clip|raise|wrap");
    d.input("a");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    return {take(in[0], bounded(in[1], in[0].size(axis), mode), axis)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape shape = shapes.inputs[0];
    const PartialShape& indices = shapes.inputs[1];
    if (!shape || !indices) return;
    const auto place = shape->erase(shape->begin() + normalize_axis(axis, std::ssize(*shape)));
    shape->insert(place, indices->begin(), indices->end());
    merge(shapes.outputs[0], shape);
  }
};

struct Embedding final : Operator {
  int64_t input_dim = 0;
  int64_t output_dim = 0;
  DType dtype = DType::kFloat32;
  bool sparse_grad = false;

  Embedding() = default;
  explicit Embedding(bool sparse_grad) : sparse_grad(sparse_grad) {}

  void declare(Declaration& d) override {
    d.attribute("input_dim", &input_dim, "The number of rows of weight.", kRequired);
    d.attribute("output_dim", &output_dim, "The length of each row.", kRequired);
    d.attribute("dtype", &dtype, "The dtype of weight, unless something else decides it.");
    d.attribute("sparse_grad", &sparse_grad, "Give weight a row_sparse gradient.");
    d.hint("deterministic");
    d.input("data", kAnyDType);
    d.input("weight");
  }
  Dispatch dispatch() const override { return sparse_grad ? Dispatch::kSparse : Dispatch::kPlan; }
  void validate() const override {
    require(input_dim >= 1 && output_dim >= 1, "input_dim and output_dim must be positive, not ",
            input_dim, " and ", output_dim);
  }
  Values lower(Call& in) const override {
    expect_shape("weight", in[1], {input_dim, output_dim}, "input_dim=", input_dim,
                 " with output_dim=", output_dim);
    return {take(in[1], bounded(in[0], input_dim, "clip"), 0)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    merge(shapes.inputs[1], Shape{input_dim, output_dim});
    if (const PartialShape& data = shapes.inputs[0])
      merge(shapes.outputs[0], joined(*data, {output_dim}));
  }
  bool complete_types(PartialTypes& types) const override {
    if (!types.inputs[1] && !types.outputs[0]) types.inputs[1] = dtype;
    return false;
  }
};

/// One element along `axis` for each place on the other axes. The axis stays, with size 1.
Value pick_one(Value x, Value index, int64_t axis, std::string_view mode) {
  const Shape others = without_axis(x.shape(), axis);
  Shape kept = x.shape();
  kept[normalize_axis(axis, x.rank())] = 1;
  require(index.size() == element_count(others), "the indices have shape ", index.shape(),
          ", but picking along axis ", axis, " of ", x.shape(), " needs ", others, ".");
  return pick_from(x, bounded(reshape(index, kept), x.size(axis), mode), axis);
}

struct Pick final : Operator {
  int64_t axis = -1;
  bool keepdims = false;
  std::string mode = "clip";

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to pick along.");
    d.attribute("keepdims", &keepdims, "Keep that axis, with size 1.");
    d.attribute("mode", &mode, "What to do with an index out of range.", Need::kOptional,
                "clip|wrap");
    d.input("data");
    d.input("index", kAnyDType);
  }
  Values lower(Call& in) const override {
    const Value picked = pick_one(in[0], in[1], axis, mode);
    return {keepdims ? picked : squeeze(picked, {axis})};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (!data || data->size() < 2) return;
    Shape kept = *data;
    kept[normalize_axis(axis, std::ssize(kept))] = 1;
    merge(shapes.outputs[0], keepdims ? kept : without_axis(*data, axis));
    complete_either(shapes.inputs[1], without_axis(*data, axis), kept);
  }
};

struct BatchTake final : Operator {
  void declare(Declaration& d) override {
    d.input("a");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    expect_rank("a", in[0].shape(), 2);
    return {reshape(pick_one(in[0], in[1], -1, "clip"), in[1].shape())};
  }
};

struct OneHot final : Operator {
  int64_t depth = 0;
  Scalar on_value{1};
  Scalar off_value{0};
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("depth", &depth, "The size of the new last axis.", kRequired);
    d.attribute("on_value", &on_value, "The number at each index.");
    d.attribute("off_value", &off_value, "The number elsewhere.");
    d.attribute("dtype", &dtype, "The dtype of the result.");
    d.input("indices", kAnyDType);
    d.output("output", dtype);
  }
  Values lower(Call& in) const override {
    require(depth >= 0, "depth must not be negative, but is ", depth);
    const Value hot = equal(expand_dims(cast(in[0], DType::kInt64), -1), iota(in.graph(), depth));
    return {select(cast(hot, dtype), in.scalar(on_value, dtype), in.scalar(off_value, dtype))};
  }
};

/// Coordinates on the leading axes of an array, as positions among the slices that they select.
struct Coordinates {
  Coordinates(Value indices, const Shape& shape) {
    expect_rank("indices", indices.shape(), 2);
    const int64_t axes = indices.size(0);
    require(axes >= 1 && axes <= std::ssize(shape), "indices of shape ", indices.shape(), " give ",
            axes, " coordinates, but an array of shape ", shape, " takes 1 to ", shape.size());
    const Shape rest = sizes(shape, axes, std::ssize(shape));
    slices = joined({element_count(sizes(shape, 0, axes))}, rest);
    Value inside;
    Value given;
    for (int64_t axis = 0; axis < axes; ++axis) {
      const auto size = static_cast<double>(shape[axis]);
      given = cast(squeeze(slice_axis(indices, 0, axis, axis + 1), {0}), DType::kInt64);
      const Value index = select(less(given, 0), given + size, given);
      const Value fits = greater_equal(index, 0) * less(index, size);
      position = position ? position * size + index : index;
      inside = inside ? inside * fits : fits;
    }
    // A bad coordinate must not land in a neighbouring row.
    position =
        select(inside, position, axes == 1 ? Operand(given) : static_cast<double>(slices[0]));
    selected = joined(position.shape(), rest);
  }

  Value write(Value base, Value updates, std::string_view name,
              Combine combine = Combine::kReplace) const {
    expect_shape(name, updates, selected, "what the indices select");
    return reshape(put(reshape(base, slices), position, updates, 0, combine), base.shape());
  }

  /// The array's shape with the indexed axes joined.
  Shape slices;
  Value position;
  Shape selected;
};

struct GatherNd final : Operator {
  void declare(Declaration& d) override {
    d.input("data");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    const Coordinates where(in[1], in[0].shape());
    return {take(reshape(in[0], where.slices), where.position, 0)};
  }
};

struct ScatterNd final : Operator {
  explicit ScatterNd(Combine combine) : combine(combine) {}
  Combine combine;
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of the result.", kRequired);
    d.input("data");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    const Value zeros = constant(in.graph(), 0, in[0].dtype(), shape);
    return {Coordinates(in[1], shape).write(zeros, in[0], "data", combine)};
  }
  void complete_shapes(PartialShapes& shapes) const override { merge(shapes.outputs[0], shape); }
};

struct ScatterSetNd final : Operator {
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The shape of lhs.", kRequired);
    d.input("lhs");
    d.input("rhs");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    expect_shape("lhs", in[0], shape, "the attribute shape");
    return {Coordinates(in[2], shape).write(in[0], in[1], "rhs")};
  }
};

struct Where final : Operator {
  void declare(Declaration& d) override {
    d.input("condition", kAnyDType);
    d.input("x");
    d.input("y");
  }
  Values lower(Call& in) const override {
    const Value x = in[1];
    expect_shape("y", in[2], x.shape(), "x");
    Value condition = in[0];
    if (condition.rank() == 1 && x.rank() > 1 && condition.size() == x.size(0)) {
      condition = along_axis(condition, 0, x.rank());
    } else {
      expect_shape("condition", condition, x.shape(), "x");
    }
    if (condition.dtype() != x.dtype()) condition = cast(not_equal(condition, 0), x.dtype());
    return {select(condition, x, in[2])};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape& condition = shapes.inputs[0];
    if (condition && !is_complete(condition)) return;  // 1.9.1 then claims nothing
    unify({&shapes.inputs[1], &shapes.inputs[2], &shapes.outputs.front()});
    if (condition && condition->size() > 1) shapes.unify_all();
    const PartialShape& x = shapes.inputs[1];
    if (x && !x->empty()) complete_either(condition, *x, {x->front()});
  }
};

struct IndexCopy final : ShapePreserving {
  void declare(Declaration& d) override {
    d.input("old_tensor");
    d.input("index_vector", kAnyDType);
    d.input("new_tensor");
  }
  Values lower(Call& in) const override {
    expect_axes("index_vector", in[1].shape(), 1);
    expect_shape("new_tensor", in[2], joined(in[1].shape(), without_axis(in[0].shape(), 0)),
                 "old_tensor ", in[0].shape(), " with index_vector ", in[1].shape());
    return {put(in[0], in[1], in[2], 0, Combine::kReplace)};
  }
};

struct FillElements final : ShapePreserving {
  void declare(Declaration& d) override {
    d.input("lhs");
    d.input("mhs");
    d.input("rhs", kAnyDType);
  }
  Values lower(Call& in) const override {
    expect_axes("lhs", in[0].shape(), 2);
    expect_shape("mhs", in[1], {in[0].size(0)}, "lhs ", in[0].shape());
    expect_shape("rhs", in[2], {in[0].size(0)}, "lhs ", in[0].shape());
    return {put_along(in[0], expand_dims(in[2], 1), expand_dims(in[1], 1), 1, Combine::kReplace)};
  }
};

struct OneHotLike final : Operator {
  void declare(Declaration& d) override {
    d.input("lhs", kAnyDType);
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    expect_axes("rhs", in[1].shape(), 2);
    expect_shape("lhs", in[0], {in[1].size(0)}, "rhs ", in[1].shape());
    const Value hot = equal(expand_dims(cast(in[0], DType::kInt64), 1), positions(in[1], 1));
    return {cast(hot, in[1].dtype())};
  }
};

const Family kFamily([] {
  define<Take>("take", "The slices along an axis that the indices name.");
  define("_contrib_SparseEmbedding", "Embedding with a row_sparse gradient.", Embedding(true));
  define<Embedding>("Embedding", "The row of weight for each index in data, clipped to its range.");
  define<Pick>("pick choose_element_0index", "One element along an axis for each index.");
  define<BatchTake>("batch_take", "One element of each row.");
  define<OneHot>("one_hot", "A row for each index that marks its position.");
  define<GatherNd>("gather_nd", "The slices at the coordinates that each column of indices holds.");
  define("scatter_nd", "Zeros, with data written where gather_nd would read it.",
         ScatterNd(Combine::kReplace));
  define("_backward_gather_nd", "scatter_nd, but what goes to one place is added up.",
         ScatterNd(Combine::kAdd));
  define<ScatterSetNd>("_scatter_set_nd", "lhs, with rhs written where gather_nd would read it.");
  define<Where>("where", "x where the condition is nonzero, else y. A vector chooses whole rows.");
  define<IndexCopy>("_contrib_index_copy", "old_tensor, with the indexed slices replaced.");
  define<FillElements>("fill_element_0index",
                       "lhs, with mhs in the column that rhs gives each row.");
  define<OneHotLike>("_onehot_encode", "one_hot of lhs, in the shape and dtype of rhs.");
});

}  // namespace
}  // namespace mxrt::ops

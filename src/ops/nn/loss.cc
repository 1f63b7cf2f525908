// Losses. Most are the last layer of a Symbol: they output a prediction, and in backward ignore
// the gradient that they receive and send that of a loss which they never compute.

#include <cmath>

#include "ops/nn/softmax.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

void declare_scale(Declaration& d, double& grad_scale) {
  d.attribute("grad_scale", &grad_scale, "Multiplies the gradient.");
}

void declare_normalization(Declaration& d, std::string& normalization) {
  d.attribute("normalization", &normalization,
              "Divide the gradient by the batch size, by nothing, or by the count of valid items.",
              Need::kOptional, "batch|null|valid");
}

/// The number of ones among zeros, but at least 1.
Value valid_count(Value flags) { return maximum(sum_to(flags, {}), 1); }

struct SoftmaxOutput final : ShapePreserving {
  double grad_scale = 1;
  double ignore_label = -1;
  bool multi_output = false;
  bool use_ignore = false;
  bool preserve_shape = false;
  std::string normalization = "null";
  bool out_grad = false;
  double smooth_alpha = 0;

  void declare(Declaration& d) override {
    declare_scale(d, grad_scale);
    d.attribute("ignore_label", &ignore_label, "The label of items that are not valid.");
    d.attribute("multi_output", &multi_output, "The classes are axis 1; each pixel has a label.");
    d.attribute("use_ignore", &use_ignore, "Send no gradient to items with ignore_label.");
    d.attribute("preserve_shape", &preserve_shape, "The classes are the last axis.");
    declare_normalization(d, normalization);
    d.attribute("out_grad", &out_grad, "Multiply by the gradient received.");
    d.attribute("smooth_alpha", &smooth_alpha, "The share of the target given to wrong classes.");
    d.input("data");
    d.input("label");
  }

  /// The data's shape as (examples, classes, pixels).
  Shape grouped(const Shape& data) const {
    const int64_t rank = std::ssize(data);
    if (multi_output) return {data[0], data[1], element_count(data, 2, rank)};
    const int64_t split = preserve_shape ? rank - 1 : 1;
    return {element_count(data, 0, split), element_count(data, split, rank), 1};
  }
  Shape label_shape(const Shape& data) const {
    expect_rank("data", data, 2);
    if (!multi_output) return without_axis(data, -1);
    return {data[0], known_count(data, 2, std::ssize(data))};
  }

  /// For a label that holds class numbers. `y` has the grouped shape.
  Value class_gradient(Value y, Value label) const {
    const auto examples = static_cast<double>(y.size(0));
    const auto wrong_classes = static_cast<double>(y.size(1) - 1);
    const auto pixels = static_cast<double>(y.size(2));
    const Value classes = reshape(cast(label, DType::kInt64), {y.size(0), 1, y.size(2)});
    Value target = cast(equal(classes, positions(y, 1)), y.dtype());
    if (smooth_alpha != 0 && !multi_output)
      target = select(target, 1 - smooth_alpha, smooth_alpha / wrong_classes);
    const Value valid = cast(not_equal(classes, ignore_label), y.dtype());
    const Value error = use_ignore ? select(valid, y - target, 0) : y - target;
    if (normalization == "valid") return error * (grad_scale / valid_count(valid));
    return error * (grad_scale / pixels / (normalization == "batch" ? examples : 1));
  }
  Value loss_gradient(Value y, Value label) const {
    if (label.shape() == y.shape()) return (y - widen(label)) * grad_scale;
    const Shape shape = grouped(y.shape());
    require(label.size() == shape[0] * shape[2], "SoftmaxOutput: data ", y.shape(),
            " takes one label for each example, but label has shape ", label.shape(),
            ". To classify along the last axis, pass preserve_shape=True.");
    return reshape(class_gradient(reshape(y, shape), label), y.shape());
  }

  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    const Shape& data = in[0].shape();
    const Shape expected = label_shape(data);
    const Shape shape = grouped(data);
    if (in[1].shape() != data && in[1].size() != shape[0] * shape[2])
      expect_shape("label", in[1], expected, "data ", data);
    const Value y = cast(reshape(softmax(reshape(widen(in[0]), shape), 1), data), in[0].dtype());
    return {with_gradient(y, in.inputs(),
                          [self = *this](const Values& inputs, Value result, Value g) -> Values {
                            const Value loss = self.loss_gradient(widen(result), inputs[1]);
                            return {cast(self.out_grad ? loss * widen(g) : loss, g.dtype())};
                          })};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    if (const PartialShape& data = shapes.inputs[0])
      complete_either(shapes.inputs[1], label_shape(*data), *data);
  }
};

struct RegressionOutput final : ShapePreserving {
  using Fn = Value (*)(Value);

  RegressionOutput(Fn link, Fn slope) : link(link), slope(slope) {}
  Fn link;
  /// The loss's gradient, given the prediction less the label.
  Fn slope;
  double grad_scale = 1;

  void declare(Declaration& d) override {
    declare_scale(d, grad_scale);
    d.input("data");
    d.input("label");
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    const Value label = in[1];
    expect_float("data", x.dtype());
    expect_rank("data", x.shape(), 1);
    if (label.rank() == 0 || label.size(0) != x.size(0) || label.size() != x.size())
      expect_shape("label", label, x.shape(), "data");
    const double scale = grad_scale / static_cast<double>(element_count(x.shape(), 1, x.rank()));
    return {
        with_gradient(link(x), {x, reshape(label, x.shape())},
                      [scale, fn = slope](const Values& inputs, Value y, Value /*g*/) -> Values {
                        return {cast(fn(widen(y) - widen(inputs[1])) * scale, y.dtype())};
                      })};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    const PartialShape& data = shapes.inputs[0];
    if (!data) return;
    const bool one_column = data->size() == 2 && (*data)[1] == 1;
    complete_either(shapes.inputs[1], one_column ? Shape{(*data)[0]} : *data, *data);
  }
};

struct SvmOutput final : ShapePreserving {
  double margin = 1;
  double coefficient = 1;
  bool use_linear = false;

  void declare(Declaration& d) override {
    d.attribute("margin", &margin, "A score this far on the right side of 0 costs nothing.");
    d.attribute("regularization_coefficient", &coefficient, "Multiplies the gradient.");
    d.attribute("use_linear", &use_linear, "Use the hinge loss, rather than its square.");
    d.input("data");
    d.input("label");
  }
  Value loss_gradient(Value data, Value label) const {
    const Value x =
        reshape(widen(data), {data.size(0), element_count(data.shape(), 1, data.rank())});
    const Value own = equal(along_axis(cast(label, DType::kInt64), 0, 2), positions(x, 1));
    const Value side = cast(own, x.dtype()) * 2 - 1;
    const Value shortfall = margin - side * x;
    const Value slope = use_linear ? greater(shortfall, 0) : relu(shortfall) * 2;
    return cast(reshape(side * slope * -coefficient, data.shape()), data.dtype());
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    expect_rank("data", in[0].shape(), 2);
    expect_shape("label", in[1], {in[0].size(0)}, "data ", in[0].shape());
    return {with_gradient(in[0], in.inputs(),
                          [self = *this](const Values& inputs, Value /*y*/, Value /*g*/) -> Values {
                            return {self.loss_gradient(inputs[0], inputs[1])};
                          })};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    const PartialShape& data = shapes.inputs[0];
    if (data && !data->empty()) merge(shapes.inputs[1], Shape{data->front()});
  }
};

struct SparsenessPenalty final : ShapePreserving {
  double target = 0.1;
  double penalty = 0.001;
  double momentum = 0.9;

  void declare(Declaration& d) override {
    d.attribute("sparseness_target", &target, "The mean that each unit should have.");
    d.attribute("penalty", &penalty, "The weight of the divergence from it.");
    d.attribute("momentum", &momentum, "The weight of the past in the running mean.");
    d.input("data");
    d.input("moving_avg", {.auxiliary = true});
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    expect_axes("data", in[0].shape(), 2);
    expect_shape("moving_avg", in[1], {in[0].size(1)}, "data ", in[0].shape());
    const Value average =
        stop_gradient(widen(in[1]) * momentum + flat(mean(widen(in[0]), {0})) * (1 - momentum));
    if (in.mode().training) in.update(1, cast(average, in[1].dtype()));
    const Value slope = ((1 - target) / (1 - average) - target / average) * penalty;
    return {with_gradient(
        in[0], {in[0], cast(slope, in[0].dtype())},
        [](const Values& inputs, Value /*y*/, Value g) -> Values { return {g + inputs[1]}; })};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    const PartialShape& data = shapes.inputs[0];
    if (data && !data->empty()) merge(shapes.inputs[1], Shape{data->back()});
  }
};

struct MakeLoss final : ShapePreserving {
  explicit MakeLoss(bool adjustable) : adjustable(adjustable) {}
  bool adjustable;
  double grad_scale = 1;
  double valid_thresh = 0;
  std::string normalization = "null";

  void declare(Declaration& d) override {
    d.input("data");
    if (!adjustable) return;
    declare_scale(d, grad_scale);
    d.attribute("valid_thresh", &valid_thresh, "Elements above this are valid.");
    declare_normalization(d, normalization);
  }
  Value loss_gradient(Value x) const {
    if (normalization == "valid")
      return broadcast_to(grad_scale / valid_count(greater(x, valid_thresh)), x.shape());
    const bool by_batch = normalization == "batch" && x.rank() > 0;
    return full_like(x, grad_scale / static_cast<double>(by_batch ? x.size(0) : 1));
  }
  Values lower(Call& in) const override {
    return {with_gradient(in[0], {in[0]},
                          [self = *this](const Values& inputs, Value y, Value /*g*/) -> Values {
                            return {cast(self.loss_gradient(as_real(inputs[0])), y.dtype())};
                          })};
  }
};

struct SoftmaxCrossEntropy final : Operator {
  void declare(Declaration& d) override {
    d.input("data");
    d.input("label");
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    require(in[0].rank() == 2, "data has shape ", in[0].shape(), ", but needs 2 axes");
    expect_shape("label", in[1], {in[0].size(0)}, "data ", in[0].shape());
    const Value chosen = pick_log_probability(widen(in[0]), expand_dims(in[1], 1));
    // 1.9.1 takes no probability below 1e-8 in the value, but leaves the gradient whole.
    const Value floored = with_gradient(
        maximum(chosen, std::log(1e-8)), {chosen},
        [](const Values& /*inputs*/, Value /*result*/, Value g) -> Values { return {g}; });
    return {cast(-sum_to(floored, {1}), in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    if (const PartialShape& data = shapes.inputs[0])
      merge(shapes.inputs[1], without_axis(*data, -1));
  }
};

Value unchanged(Value x) { return x; }

const Family kFamily([] {
  define<SoftmaxOutput>("SoftmaxOutput Softmax", "Softmax, with the gradient of cross-entropy.");
  define("LinearRegressionOutput", "A copy, with the gradient of half the squared error.",
         RegressionOutput(unchanged, unchanged));
  define("MAERegressionOutput", "A copy, with the gradient of the absolute error.",
         RegressionOutput(unchanged, sign));
  define("LogisticRegressionOutput", "The sigmoid, with the gradient of binary cross-entropy.",
         RegressionOutput(sigmoid, unchanged));
  define<SvmOutput>("SVMOutput", "A copy, with the gradient of a one-against-all hinge loss.");
  define<SparsenessPenalty>("IdentityAttachKLSparseReg",
                            "A copy, whose gradient also pulls each unit's mean to a target.");
  define("MakeLoss", "A copy, whose gradient is a constant.", MakeLoss(true));
  define("make_loss", "A copy, whose gradient is 1.", MakeLoss(false));
  define<SoftmaxCrossEntropy>("softmax_cross_entropy",
                              "The cross-entropy of the softmax of each row, summed.");
});

}  // namespace
}  // namespace mxrt::ops

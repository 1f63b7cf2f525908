#include "ops/operator.h"

namespace mxrt::ops {
namespace {

struct FullyConnected final : Operator {
  int64_t num_hidden = 0;
  bool no_bias = false;
  bool flatten = true;

  void declare(Declaration& d) override {
    d.attribute("num_hidden", &num_hidden, "The number of output units.", kRequired);
    d.attribute("no_bias", &no_bias, "Leave out the bias.");
    d.attribute("flatten", &flatten,
                "Join all axes but the first, instead of using only the last.");
    d.input("data");
    d.input("weight");
    d.input("bias", {.present = !no_bias});
  }

  void validate() const override {
    require(num_hidden >= 1, "num_hidden must be positive, not ", num_hidden);
  }

  /// The number of leading axes that the output keeps.
  int64_t batch_axes(const Shape& data) const {
    require(!data.empty(), "data must have at least one axis");
    return flatten ? 1 : std::ssize(data) - 1;
  }

  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    Shape shape(data.begin(), data.begin() + batch_axes(data));
    const int64_t features = element_count(data, batch_axes(data), in[0].rank());
    const Shape weight{num_hidden, features};
    const bool last_axis_fits = in[1].shape() == Shape{num_hidden, data.back()};
    require(in[1].shape() == weight, "weight has shape ", in[1].shape(), ", but data ", data,
            " with flatten=", flatten, " needs ", weight, ".",
            last_axis_fits ? " To apply the layer to the last axis only, pass flatten=False." : "");
    const Value rows = reshape(in[0], {element_count(shape), features});
    shape.push_back(num_hidden);
    // In the output's shape, the bias and its gradient fuse with what follows.
    const Value y = reshape(matmul(rows, transpose(in[1], {1, 0})), shape);
    if (no_bias) return {y};
    if (in[2].shape() != Shape{num_hidden, 1})
      expect_shape("bias", in[2], {num_hidden}, "num_hidden=", num_hidden);
    return {y + reshape(in[2], {num_hidden})};
  }

  void complete_shapes(PartialShapes& shapes) const override {
    if (!no_bias && !is_complete(shapes.inputs[2])) merge(shapes.inputs[2], Shape{num_hidden});
    if (!shapes.inputs[0]) return;
    Shape& data = *shapes.inputs[0];
    const int64_t kept = batch_axes(data);
    merge(shapes.inputs[1], Shape{num_hidden, known_count(data, kept, std::ssize(data))});
    Shape output(data.begin(), data.begin() + kept);
    output.push_back(num_hidden);
    merge(shapes.outputs[0], output);
    std::copy_n(shapes.outputs[0].value_or(output).begin(), kept, data.begin());
  }
};

const Family kFamily([] {
  define<FullyConnected>("FullyConnected",
                         "Multiplies data by the transposed weight, and adds the bias.");
});

}  // namespace
}  // namespace mxrt::ops

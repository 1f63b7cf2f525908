// The quantized forms of single layers. Each has the ordinary operator do the work, on integers or
// on the real numbers that they stand for. The compiler finds the 8-bit products in that.

#include "base/limits.h"
#include "ops/quantization/ranges.h"
#include "ops/registry.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

class AttributeCopier final : public Declaration {
 public:
  void input_count(std::string_view name, int64_t* count) override { attribute(name, count, {}); }

  Attributes attributes;

 private:
  void on_attribute(std::string_view name, Field field, std::string_view /*doc*/, Need /*need*/,
                    std::string_view /*choices*/) override {
    attributes.emplace_back(name, spell(field));
  }
};

struct QuantizedLayer : QuantizedOperator {
  explicit QuantizedLayer(std::string_view plain) : plain_name(plain) {}
  std::string_view plain_name;
  Attributes plain_attributes;

  /// The attributes that the ordinary operator has too.
  virtual void declare_shared(Declaration& /*d*/) {}
  virtual void declare_own(Declaration& d) {
    array(d, "data");
    range(d, 0, "min_data", "max_data");
    declare_outputs(d);
  }
  void declare(Declaration& d) final {
    forget_ports();
    declare_shared(d);
    AttributeCopier copier;
    declare_shared(copier);
    plain_attributes = std::move(copier.attributes);
    declare_own(d);
  }
  void validate() const override { plain(); }

  Instance plain() const {
    return {find_operator(plain_name), plain_attributes, 1, Scalars::kConstants};
  }
  Value apply(const Call& in, Values inputs) const {
    Call call(in.graph(), std::move(inputs), {.numpy_shape = in.mode().numpy_shape});
    return plain().build(call)[0];
  }
  void complete_arrays(PartialShapes& shapes) const override {
    plain().implementation().complete_shapes(shapes);
  }
  DType result_type(const std::vector<DType>& given) const override { return given[0]; }
};

/// Gives the exact sums. The bias is rounded to their step.
struct QuantizedProduct : QuantizedLayer {
  using QuantizedLayer::QuantizedLayer;
  bool no_bias = false;

  void declare_own(Declaration& d) override {
    array(d, "data");
    array(d, "weight");
    array(d, "bias", {.present = !no_bias});
    range(d, 0, "min_data", "max_data");
    range(d, 1, "min_weight", "max_weight");
    range(d, 2, "min_bias", "max_bias");
    declare_outputs(d);
  }
  DType result_type(const std::vector<DType>& /*given*/) const override { return DType::kInt32; }
  Values lower(Call& in) const override {
    const std::vector<Quantized> given = quantized_inputs(in);
    const auto step_of = [](const Quantized& x) { return x.range.step(x.integers.dtype()); };
    const Value step = step_of(given[0]) * step_of(given[1]);
    Values operands{cast(given[0].integers, DType::kInt32), cast(given[1].integers, DType::kInt32)};
    // The other half of int32 is left for the sums.
    if (!no_bias)
      operands.push_back(cast(saturate(given[2].real() / step, -0x1p30, 0x1p30), DType::kInt32));
    return {apply(in, operands), step * -0x1p31, step * 0x1p31};
  }
};

struct QuantizedConvolution final : QuantizedProduct {
  QuantizedConvolution() : QuantizedProduct("Convolution") {}
  Ints kernel, stride, dilate, pad;
  int64_t num_filter = 0;
  int64_t num_group = 1;
  std::string layout = "None";

  void declare_shared(Declaration& d) override {
    d.attribute("kernel", &kernel, "The size of the window on each spatial axis.", kRequired);
    d.attribute("stride", &stride, "The step between windows; 1 by default.");
    d.attribute("dilate", &dilate, "The step between the elements of a window; 1 by default.");
    d.attribute("pad", &pad, "The zeros added on both sides of each spatial axis; 0 by default.");
    d.attribute("num_filter", &num_filter, "The number of output channels.", kRequired);
    d.attribute("num_group", &num_group, "Splits the channels into groups that do not mix.");
    d.hint("workspace");
    d.attribute("no_bias", &no_bias, "Leave out the bias.");
    d.hint("cudnn_tune");
    d.hint("cudnn_off");
    d.attribute("layout", &layout, "The order of the axes; channels come first by default.");
  }
};

struct QuantizedDense final : QuantizedProduct {
  QuantizedDense() : QuantizedProduct("FullyConnected") {}
  int64_t num_hidden = 0;
  bool flatten = true;

  void declare_shared(Declaration& d) override {
    d.attribute("num_hidden", &num_hidden, "The number of output units.", kRequired);
    d.attribute("no_bias", &no_bias, "Leave out the bias.");
    d.attribute("flatten", &flatten,
                "Join all axes but the first, instead of using only the last.");
  }
};

/// Only picks among the integers, so they keep their range.
struct QuantizedSelection : QuantizedLayer {
  using QuantizedLayer::QuantizedLayer;

  virtual Value select_from(const Call& in, Value integers) const { return apply(in, {integers}); }
  Values lower(Call& in) const override {
    const Quantized x = quantized_inputs(in)[0];
    return Quantized{select_from(in, x.integers), x.range}.outputs();
  }
};

struct QuantizedActivation final : QuantizedSelection {
  QuantizedActivation() : QuantizedSelection("Activation") {}
  std::string act_type;

  void declare_shared(Declaration& d) override {
    d.attribute("act_type", &act_type, "The function.", kRequired, "relu");
  }
  Value select_from(const Call& in, Value integers) const override {
    if (integers.dtype() == DType::kUint8) return integers;
    return cast(apply(in, {cast(integers, DType::kFloat32)}), integers.dtype());
  }
};

struct QuantizedPooling final : QuantizedSelection {
  QuantizedPooling() : QuantizedSelection("Pooling") {}
  Ints kernel, stride, pad;
  std::string pool_type = "max";
  bool global_pool = false;
  std::string convention = "valid";
  std::optional<bool> count_include_pad;
  std::string layout = "None";

  void declare_shared(Declaration& d) override {
    d.attribute("kernel", &kernel, "The size of the window on each spatial axis.");
    d.attribute("pool_type", &pool_type, "What to take of a window.", Need::kOptional, "avg|max");
    d.attribute("global_pool", &global_pool, "Use one window that covers the whole image.");
    d.hint("cudnn_off");
    d.attribute("pooling_convention", &convention, "How to round the number of windows.");
    d.attribute("stride", &stride, "The step between windows; 1 by default.");
    d.attribute("pad", &pad, "The margin on both sides of each spatial axis; 0 by default.");
    d.hint("p_value");
    d.attribute("count_include_pad", &count_include_pad,
                "Whether avg counts the margin; by default it does.");
    d.attribute("layout", &layout, "The order of the axes; channels come first by default.");
  }
  Value select_from(const Call& in, Value integers) const override {
    if (pool_type == "max") return apply(in, {integers});
    return round_to(apply(in, {cast(integers, DType::kFloat32)}), integers.dtype());
  }
};

struct QuantizedEmbedding final : QuantizedSelection {
  QuantizedEmbedding() : QuantizedSelection("Embedding") {}
  int64_t input_dim = 0;
  int64_t output_dim = 0;

  void declare_shared(Declaration& d) override {
    d.attribute("input_dim", &input_dim, "The number of rows of weight.", kRequired);
    d.attribute("output_dim", &output_dim, "The length of each row.", kRequired);
    d.hint("dtype");
    d.hint("sparse_grad");
  }
  void declare_own(Declaration& d) override {
    array(d, "data");
    array(d, "weight");
    range(d, 1, "min_weight", "max_weight");
    declare_outputs(d);
  }
  Value select_from(const Call& in, Value integers) const override {
    return apply(in, {in[0], integers});
  }
};

struct QuantizedBatchNorm final : QuantizedLayer {
  QuantizedBatchNorm() : QuantizedLayer("BatchNorm") {}
  double eps = 1e-3;
  bool fix_gamma = true;
  int64_t axis = 1;
  Calibration calibration;

  void declare_shared(Declaration& d) override {
    d.attribute("eps", &eps, "Added to the variance, against division by zero.");
    d.hint("momentum");
    d.attribute("fix_gamma", &fix_gamma, "Use 1 instead of gamma.");
    d.hint("use_global_stats");
    d.hint("output_mean_var");
    d.attribute("axis", &axis, "The axis of the channels.");
    d.hint("cudnn_off");
  }
  void declare_own(Declaration& d) override {
    calibration.declare(d);
    for (const char* name : {"data", "gamma", "beta"}) array(d, name);
    for (const char* name : {"moving_mean", "moving_var"}) array(d, name, {.auxiliary = true});
    range(d, 0, "min_data", "max_data");
    declare_outputs(d);
  }
  void validate() const override { calibration.validate(); }
  DType result_type(const std::vector<DType>& /*given*/) const override { return DType::kInt8; }
  Values lower(Call& in) const override {
    const Value y = apply(in, real_inputs(in));
    return quantize(y, calibration.range_of(y), DType::kInt8).outputs();
  }
};

DType common_type(const std::vector<DType>& given) {
  return std::ranges::count(given, DType::kInt8) > 0 ? DType::kInt8 : DType::kUint8;
}

struct QuantizedArithmetic final : QuantizedLayer {
  explicit QuantizedArithmetic(bool adds)
      : QuantizedLayer(adds ? "elemwise_add" : "elemwise_mul"), adds(adds) {}
  bool adds;
  bool float_output = false;
  Calibration calibration;

  void declare_own(Declaration& d) override {
    calibration.declare(d);
    if (!adds) d.attribute("enable_float_output", &float_output, "Give float32, with no range.");
    array(d, "lhs");
    array(d, "rhs");
    range(d, 0, "lhs_min", "lhs_max");
    range(d, 1, "rhs_min", "rhs_max");
    if (!float_output) declare_outputs(d);
  }
  void validate() const override { calibration.validate(); }
  DType result_type(const std::vector<DType>& given) const override {
    if (float_output) return DType::kFloat32;
    if (!calibration) return DType::kInt32;
    return adds ? common_type(given) : DType::kInt8;
  }
  Values lower(Call& in) const override {
    const Value y = apply(in, real_inputs(in));
    if (float_output) return {y};
    if (calibration) return quantize(y, calibration.range_of(y), result_type_of(in)).outputs();
    const Value a = Range::given(in, 2).symmetric().high;
    const Value b = Range::given(in, 4).symmetric().high;
    const Value top = adds ? a + b : a * b;
    return quantize(y, {-top, top}, DType::kInt32).outputs();
  }
};

struct QuantizedConcat final : QuantizedLayer {
  QuantizedConcat() : QuantizedLayer("Concat") {}
  int64_t count = 1;
  int64_t dim = 1;

  void declare_shared(Declaration& d) override {
    d.input_count("num_args", &count);
    d.attribute("dim", &dim, "The axis to join along.");
  }
  void declare_own(Declaration& d) override {
    require(count >= 1 && count <= kMaxPorts / 3, "num_args must be from 1 to ", kMaxPorts / 3,
            ", not ", count);
    for (int64_t i = 0; i < count; ++i) array(d, join_text("arg", i));
    for (int64_t i = 0; i < count; ++i)
      range(d, i, join_text("arg", i, "_min"), join_text("arg", i, "_max"));
    declare_outputs(d);
  }
  DType result_type(const std::vector<DType>& given) const override { return common_type(given); }
  Values lower(Call& in) const override {
    const std::vector<Quantized> given = quantized_inputs(in);
    Range whole = given[0].range;
    for (const Quantized& part : given) whole = whole.joined(part.range);
    Values parts;
    for (const Quantized& part : given)
      parts.push_back(quantize(part.real(), whole, result_type_of(in)).integers);
    return Quantized{apply(in, parts), whole}.outputs();
  }
};

const Family kFamily([] {
  define<QuantizedConvolution>("_contrib_quantized_conv",
                               "Convolution of 8-bit integers. Gives int32 sums and their range.");
  define<QuantizedDense>("_contrib_quantized_fully_connected",
                         "FullyConnected of 8-bit integers. Gives int32 sums and their range.");
  define<QuantizedActivation>("_contrib_quantized_act", "ReLU of 8-bit integers.");
  define<QuantizedPooling>("_contrib_quantized_pooling", "Pooling of 8-bit integers.");
  define("_contrib_quantized_flatten", "Flatten of 8-bit integers.", QuantizedSelection("Flatten"));
  define<QuantizedEmbedding>("_contrib_quantized_embedding", "Embedding with an 8-bit weight.");
  define<QuantizedBatchNorm>("_contrib_quantized_batch_norm",
                             "BatchNorm of 8-bit integers, by the running statistics. Gives int8.");
  define("_contrib_quantized_elemwise_add",
         "Adds 8-bit arrays. Gives 8 bits in a calibrated range, and otherwise int32.",
         QuantizedArithmetic(true));
  define("_contrib_quantized_elemwise_mul",
         "Multiplies 8-bit arrays. Gives int8 in a calibrated range, and otherwise int32.",
         QuantizedArithmetic(false));
  define<QuantizedConcat>("_contrib_quantized_concat",
                          "Joins num_args 8-bit arrays, which their ranges follow, in a range "
                          "that covers all.");
});

}  // namespace
}  // namespace mxrt::ops

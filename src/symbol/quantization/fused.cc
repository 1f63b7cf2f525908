// A quantized node is its subgraph, between dequantizing the inputs and quantizing the result.

#include "symbol/quantization/fused.h"

#include "ops/quantization/ranges.h"
#include "runtime/call/state.h"
#include "symbol/infer.h"

namespace mxrt {

std::vector<const SymbolNode*> fused_inputs(const Symbol& subgraph, bool is_convolution) {
  const SymbolIndex index(subgraph);
  std::vector<const SymbolNode*> variables;
  for (const auto& variable : index.variables()) variables.push_back(variable.node);
  if (!is_convolution) return variables;
  // What is added to a convolution is the node's last input, on either side of the sum.
  for (const SymbolNodePointer& node : index.nodes()) {
    if (!node->op || node->op->instance.definition().name != "elemwise_add") continue;
    const SymbolNode* first = node->inputs[0].node.get();
    std::ranges::stable_partition(variables, [&](const SymbolNode* one) { return one != first; });
  }
  return variables;
}

bool is_never_negative(const SymbolNode& node) {
  if (node.is_variable()) return false;
  const ops::Instance& op = node.op->instance;
  const std::string& name = op.definition().name;
  if (name.starts_with("_sg_mkldnn_")) return is_never_negative(*node.op->subgraphs[0].head());
  if (name == "clip") return op.number("a_min") >= 0;
  if (name != "Activation") return name == "relu" || name == "abs" || name == "square";
  const auto& function = op.attribute<std::string>("act_type");
  return function == "relu" || function == "sigmoid" || function == "softrelu";
}

ir::Value step_by_channel(ir::Value weight) {
  const ir::Value top = reduce(ir::Reducer::kMax, abs(weight), axis_range(1, weight.rank()));
  return select(top, top, 1) / 127;
}

namespace {

using ir::Value;
using ir::Values;
using ops::Declaration;

/// The weight, as int8 with a step for each output channel.
Value rounded_by_channel(Value weight) {
  if (weight.size() == 0) return weight;
  const Value step = step_by_channel(weight);
  return cast(ops::round_to(weight / step, DType::kInt8), DType::kFloat32) * step;
}

struct FusedNode : ops::QuantizedOperator, HasSubgraphs {
  int64_t input_count = 0;
  bool quantized = false;
  bool float_output = false;
  ops::Calibration calibration;
  std::optional<SymbolIndex> body;
  std::vector<const SymbolNode*> variables;

  virtual void declare_inputs(Declaration& d) = 0;
  virtual bool is_convolution() const { return false; }
  virtual bool has_real_weight() const { return false; }

  void declare(Declaration& d) final {
    forget_ports();
    // No attribute holds it. It tells whether there is a bias.
    d.input_count("", &input_count);
    d.attribute("quantized", &quantized, "Take 8-bit inputs, which their ranges follow.");
    d.attribute("enable_float_output", &float_output, "Give float32, with no range.");
    calibration.declare(d);
    declare_inputs(d);
    if (gives_reals()) return;
    for (const char* name : {"output", "output_min", "output_max"}) d.output(name);
  }
  void validate() const override { calibration.validate(); }
  bool gives_reals() const { return !quantized || float_output; }

  size_t subgraph_count() const override { return 1; }
  void set_subgraphs(const std::vector<Symbol>& subgraphs) override {
    body.emplace(subgraphs[0]);
    variables = fused_inputs(subgraphs[0], is_convolution());
    require(variables.size() == array_count(), "its subgraph has ", variables.size(),
            " inputs, but its attributes and inputs make ", array_count());
    require(subgraphs[0].outputs().size() == 1 && subgraphs[0].head()->op,
            "its subgraph must compute one output");
    for (const SymbolNodePointer& node : body->nodes()) {
      require(!node->op || node->op->instance.dispatch() == ir::Dispatch::kPlan,
              "its subgraph cannot hold '", node->name, "'");
    }
  }
  const SymbolIndex& index() const {
    if (!body) fail("it needs its subgraph, so make it through get_backend_symbol");
    return *body;
  }
  size_t entry_of(size_t input) const {
    return index().first_entry(index().position(*variables[input]));
  }

  DType result_type(const std::vector<DType>& /*given*/) const override {
    if (gives_reals()) return DType::kFloat32;
    if (!calibration) return DType::kInt32;
    return is_never_negative(*index().symbol().head()) ? DType::kUint8 : DType::kInt8;
  }

  void complete_arrays(ops::PartialShapes& shapes) const override {
    std::vector<ops::PartialShape> given;
    for (const auto& variable : index().variables())
      given.push_back(
          shapes.inputs[std::ranges::find(variables, variable.node) - variables.begin()]);
    const std::vector<ops::PartialShape> found = infer_shapes(index(), given, current_mode());
    for (size_t i = 0; i < variables.size(); ++i) ops::merge(shapes.inputs[i], found[entry_of(i)]);
    ops::merge(shapes.outputs[0], found[index().entry(index().symbol().outputs()[0])]);
  }

  /// As for inference, whatever the mode.
  Value lower_body(const ir::Call& in, const Values& inputs) const {
    Values values(index().entry_count());
    for (size_t i = 0; i < inputs.size(); ++i) values[entry_of(i)] = inputs[i];
    for (const SymbolNodePointer& node : index().nodes()) {
      if (node->is_variable()) continue;
      Values operands;
      for (const SymbolEntry& input : node->inputs)
        operands.push_back(values[index().entry(input)]);
      ir::Call call(in.graph(), operands, {.numpy_shape = in.mode().numpy_shape});
      std::ranges::copy(node->op->instance.build(call), &values[index().entry({node, 0})]);
    }
    return values[index().entry(index().symbol().outputs()[0])];
  }
  Values lower(ir::Call& in) const override {
    Values inputs = real_inputs(in);
    if (quantized && has_real_weight()) {
      require(inputs[1].dtype() == DType::kFloat32, "weight must be float32, but is ",
              inputs[1].dtype());
      inputs[1] = rounded_by_channel(inputs[1]);
    }
    const Value y = lower_body(in, inputs);
    if (gives_reals()) return {y};
    return ops::quantize(y, calibration.range_of(y), result_type_of(in)).outputs();
  }
};

struct FusedConvolution final : FusedNode {
  bool with_bn = false;
  bool with_sum = false;

  bool is_convolution() const override { return true; }
  bool has_real_weight() const override { return true; }
  void declare_inputs(Declaration& d) override {
    d.attribute("with_bn", &with_bn, "The subgraph has a batch norm.");
    d.attribute("with_sum", &with_sum, "The subgraph adds another input.");
    for (const char* name :
         {"with_act", "with_postsum_act", "with_relu", "with_postsum_relu", "dedup_sum"})
      d.hint(name);
    const int64_t images = with_sum ? 2 : 1;
    const int64_t unbiased = 1 + (with_bn ? 4 : 0) + images * (quantized ? 3 : 1);
    array(d, "data");
    array(d, "weight");
    array(d, "bias", {.present = input_count > unbiased});
    for (const char* name : {"gamma", "beta"}) array(d, name, {.present = with_bn});
    for (const char* name : {"moving_mean", "moving_var"})
      array(d, name, {.present = with_bn, .auxiliary = true});
    array(d, "sum", {.present = with_sum});
    if (quantized) range(d, 0, "data_min", "data_max");
    if (quantized && with_sum) range(d, array_count() - 1, "sum_min", "sum_max");
  }
};

struct FusedDense final : FusedNode {
  bool by_channel = false;

  bool has_real_weight() const override { return by_channel; }
  void declare_inputs(Declaration& d) override {
    d.attribute("channel_wise_quantize", &by_channel,
                "Take a float32 weight and bias, and give each unit a step of its own.");
    d.hint("with_eltwise");
    d.hint("with_relu");
    const int64_t ranges = !quantized ? 0 : by_channel ? 1 : 2;
    array(d, "data");
    array(d, "weight");
    array(d, "bias", {.present = input_count > 2 + 2 * ranges});
    if (ranges > 0) range(d, 0, "min_data", "max_data");
    if (ranges < 2) return;
    range(d, 1, "min_weight", "max_weight");
    range(d, 2, "min_bias", "max_bias");
  }
};

struct FusedAttention final : FusedNode {
  explicit FusedAttention(bool mixes) : mixes(mixes) {}
  bool mixes;

  void declare_inputs(Declaration& d) override {
    d.hint("heads");
    array(d, "queries_keys_values");
    array(d, "attention", {.present = mixes});
    if (!quantized) return;
    range(d, 0, "min_qkv", "max_qkv");
    range(d, 1, "min_attention", "max_attention");
  }
};

const ops::Family kFamily([] {
  ops::define<FusedConvolution>("_sg_mkldnn_conv",
                                "A convolution with its batch norm, residual and activation.");
  ops::define<FusedDense>("_sg_mkldnn_fully_connected", "A dense layer with its activation.");
  ops::define("_sg_mkldnn_selfatt_qk", "The scores of self-attention.", FusedAttention(false));
  ops::define("_sg_mkldnn_selfatt_valatt", "The values of self-attention, weighted.",
              FusedAttention(true));
});

}  // namespace
}  // namespace mxrt

#include "symbol/quantization/quantize.h"

#include <algorithm>
#include <unordered_set>

#include "base/suggest.h"
#include "symbol/infer.h"
#include "symbol/quantization/fused.h"
#include "symbol/quantization/rewriting.h"

namespace mxrt {
namespace {

constexpr std::string_view kPrefix = "quantized_";

/// How a layer is quantized.
struct Form {
  std::string op;
  /// The inputs that become 8-bit.
  std::vector<size_t> inputs;
  /// It gains speed, where the others only spare conversions.
  bool is_product = false;
  bool gives_sums = false;
};

std::optional<Form> form_of(const SymbolNode& node, bool by_channel) {
  if (node.is_variable() || node.output_count() != 1) return std::nullopt;
  const ops::Instance& instance = node.op->instance;
  const std::string op(operator_of(node));
  const auto word = [&](std::string_view name) { return instance.attribute<std::string>(name); };
  const auto named = [](std::string_view name) { return join_text("_contrib_", kPrefix, name); };
  std::vector<size_t> all;
  for (size_t i = 0; i < node.inputs.size(); ++i) all.push_back(i);
  const std::vector<size_t> first{0};

  if (op == "_sg_mkldnn_conv" && !is_set(node, "quantized"))
    return Form{op, is_set(node, "with_sum") ? std::vector{all[0], all.back()} : first, true, true};
  if (op == "_sg_mkldnn_fully_connected" && !is_set(node, "quantized"))
    return Form{op, by_channel ? first : all, true, true};
  if (op == "Convolution") return Form{named("conv"), all, true, true};
  if (op == "FullyConnected") return Form{named("fully_connected"), all, true, true};
  if (op == "elemwise_add" || op == "elemwise_mul") return Form{named(op), all, false, true};
  if (op == "Concat") return Form{named("concat"), all};
  if (op == "Flatten") return Form{named("flatten"), all};
  if (op == "BatchNorm") return Form{named("batch_norm"), first};
  if (op == "Embedding") return Form{named("embedding"), {1}};
  if (op == "Activation" && word("act_type") == "relu") return Form{named("act"), all};
  if (op == "Pooling" && (word("pool_type") == "max" || word("pool_type") == "avg"))
    return Form{named("pooling"), all};
  return std::nullopt;
}

/// The node, and the layers that it has fused.
std::vector<const SymbolNode*> layers_of(const SymbolNode& node) {
  std::vector<const SymbolNode*> layers{&node};
  if (!operator_of(node).starts_with("_sg_mkldnn_")) return layers;
  const SymbolIndex body(node.op->subgraphs[0]);
  for (const SymbolNodePointer& layer : body.nodes()) {
    if (!layer->is_variable()) layers.push_back(layer.get());
  }
  return layers;
}

void expect_choice(std::string_view name, const std::string& given,
                   const std::vector<std::string_view>& choices) {
  require(std::ranges::count(choices, given) > 0, name, " must be one of ", listed(choices),
          ", not '", given, "'");
}

bool is_weight(const ops::Signature::Input& input) {
  return input.name == "weight" || input.name == "bias";
}

class Quantizer {
 public:
  Quantizer(const Symbol& symbol, const QuantizeOptions& options)
      : options_(&options), rewrite_(symbol) {}

  Symbol run() {
    choose_layers();
    drop_those_that_spare_nothing();
    for (const SymbolNodePointer& node : rewrite_.index().nodes()) {
      if (forms_.contains(node.get())) {
        add_quantized(*node, forms_.at(node.get()));
      } else {
        rewrite_.keep(*node);
      }
    }
    return rewrite_.result();
  }

 private:
  bool by_channel() const { return options_->granularity == "channel-wise"; }

  /// uint8 would lose what is negative, so it is taken only where the operator or the calibration
  /// shows that nothing is.
  const char* out_type(const SymbolNode& source) const {
    if (options_->dtype == "int8") return "int8";
    return is_never_negative(source) ? "uint8" : "auto";
  }

  void choose_layers() {
    const SymbolIndex& index = rewrite_.index();
    std::set<std::string_view> operators;
    for (const std::string& name : options_->excluded_operators)
      operators.insert(blaming([&] { return &ops::find_operator(name); }, "cannot exclude")->name);
    const std::vector<PartialType> types = infer_types(index, TypesByName(), DType::kFloat32);
    std::set<std::string_view> names;
    for (const SymbolNodePointer& node : index.nodes()) {
      bool is_excluded = types[index.entry({node, 0})] != DType::kFloat32;
      for (const SymbolNode* layer : layers_of(*node)) {
        names.insert(layer->name);
        is_excluded |= options_->excluded_layers.contains(layer->name) ||
                       operators.contains(operator_of(*layer));
      }
      const std::optional<Form> form = form_of(*node, by_channel());
      if (form && !is_excluded) forms_.emplace(node.get(), *form);
    }
    for (const std::string& name : options_->excluded_layers) {
      if (!names.contains(name))
        fail("there is no layer '", name, "' to exclude.",
             suggest(name, {names.begin(), names.end()}));
    }
  }

  /// In the smart mode, a layer must lie between products. In either, a sum that only float32
  /// layers read is not rounded: that gains no speed, and ruins the residuals of a transformer.
  void drop_those_that_spare_nothing() {
    const bool is_smart = options_->mode == "smart";
    const auto is_chosen = [&](const SymbolNode* node) { return forms_.contains(node); };
    const std::vector<SymbolNodePointer>& nodes = rewrite_.index().nodes();
    const auto drop_unless = [&](const SymbolNode& node, const auto& stays) {
      const auto found = forms_.find(&node);
      if (found != forms_.end() && !found->second.is_product && !stays(found->second))
        forms_.erase(found);
    };
    for (const SymbolNodePointer& node : nodes) {
      drop_unless(*node, [&](const Form& form) {
        const auto is_ready = [&](size_t i) { return is_chosen(node->inputs[i].node.get()); };
        return !is_smart || std::ranges::all_of(form.inputs, is_ready);
      });
    }
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      drop_unless(**node, [&](const Form& form) {
        return (!is_smart && !form.gives_sums) ||
               std::ranges::any_of(rewrite_.readers(**node), is_chosen);
      });
    }
  }

  /// The integers of an array, and their range.
  const SymbolEntries& integers_of(const SymbolEntry& entry, bool as_weight) {
    const bool is_offline =
        entry.node->is_variable() && options_->offline.contains(entry.node->name);
    SymbolEntries& known = integers_[rewrite_.index().entry(entry)];
    if (!known.empty()) return known;
    const std::string name = name_of(entry) + "_quantize";
    if (!is_offline) {
      return known = apply_operator("_contrib_quantize_v2", name,
                                    {{"out_type", as_weight ? "int8" : out_type(*entry.node)}},
                                    {rewrite_[entry]});
    }
    SymbolAttributes attributes{{"__dtype__", to_text(static_cast<int>(DType::kInt8))}};
    if (const std::string* shape = entry.node->find("__shape__")) attributes["__shape__"] = *shape;
    known = Symbol::variable(name, attributes).outputs();
    for (const char* end : {"_min", "_max"})
      known.push_back(Symbol::variable(name + end, {}).outputs()[0]);
    return known;
  }

  SymbolAttributes attributes_for(const SymbolNode& node, const Form& form) const {
    const ops::Definition& definition = ops::find_operator(form.op);
    SymbolAttributes attributes = node.attributes;
    erase_if(attributes, [&](const auto& attribute) {
      const std::string& key = attribute.first;
      return !key.starts_with("__") && key != definition.input_count_attribute &&
             std::ranges::count(definition.attributes, key, &ops::AttributeInfo::name) == 0;
    });
    if (form.op == operator_of(node)) attributes["quantized"] = "true";
    if (form.op == "_sg_mkldnn_fully_connected" && by_channel())
      attributes["channel_wise_quantize"] = "true";
    return attributes;
  }

  void add_quantized(const SymbolNode& node, const Form& form) {
    SymbolEntries inputs = rewrite_[node.inputs];
    for (const size_t i : form.inputs) {
      const SymbolEntries& given =
          integers_of(node.inputs[i], is_weight(node.op->signature.inputs[i]));
      inputs[i] = given[0];
      inputs.insert(inputs.end(), given.begin() + 1, given.end());
    }
    SymbolEntries result = apply_operator(form.op, join_text(kPrefix, node.name),
                                          attributes_for(node, form), inputs, node.op->subgraphs);
    if (form.gives_sums) {
      result = apply_operator("_contrib_requantize", "requantize_" + node.name,
                              {{"out_type", out_type(node)}}, result);
    }
    rewrite_.replace(node,
                     apply_operator("_contrib_dequantize", node.name + "_dequantize", {}, result));
    integers_[rewrite_.index().first_entry(rewrite_.index().position(node))] = result;
  }

  const QuantizeOptions* options_;
  /// To the float32 form of each array.
  Rewrite rewrite_;
  std::unordered_map<const SymbolNode*, Form> forms_;
  /// By entry.
  std::unordered_map<size_t, SymbolEntries> integers_;
};

/// The float32 array whose range the node can use, or nothing.
std::string calibration_name(const SymbolNode& node, const Rewrite& rewrite) {
  const auto output_of = [](const SymbolNode& layer) {
    return layer.name.substr(layer.name.starts_with(kPrefix) ? kPrefix.size() : 0) + "_output";
  };
  const std::string_view op = operator_of(node);
  if (op == "_contrib_quantized_batch_norm") return output_of(node);
  if (op == "_contrib_requantize") return output_of(*node.inputs[0].node);
  if (op != "_contrib_quantize_v2") return {};
  // A weight is rounded within its own extremes.
  for (const SymbolNode* reader : rewrite.readers(node)) {
    for (size_t i = 0; reader != nullptr && i < reader->inputs.size(); ++i) {
      if (reader->inputs[i].node.get() == &node && is_weight(reader->op->signature.inputs[i]))
        return {};
    }
  }
  return name_of(node.inputs[0]);
}

}  // namespace

Symbol quantize_symbol(const Symbol& symbol, const QuantizeOptions& options) {
  expect_choice("quantized_dtype", options.dtype, {"auto", "int8", "uint8"});
  expect_choice("quantize_mode", options.mode, {"full", "smart"});
  expect_choice("quantize_granularity", options.granularity, {"tensor-wise", "channel-wise"});
  return Quantizer(symbol, options).run();
}

std::vector<std::string> calibration_names(const Symbol& quantized) {
  const Rewrite rewrite(quantized);
  std::vector<std::string> names;
  std::unordered_set<std::string> seen{""};
  for (const SymbolNodePointer& node : rewrite.index().nodes()) {
    std::string name = calibration_name(*node, rewrite);
    if (seen.insert(name).second) names.push_back(std::move(name));
  }
  return names;
}

Symbol calibrate_symbol(const Symbol& quantized, const Thresholds& thresholds) {
  Rewrite rewrite(quantized);
  for (const SymbolNodePointer& node : rewrite.index().nodes()) {
    const std::string name = calibration_name(*node, rewrite);
    const auto found = name.empty() ? thresholds.end() : thresholds.find(name);
    if (found == thresholds.end()) {
      rewrite.keep(*node);
      continue;
    }
    const auto [low, high] = found->second;
    SymbolAttributes attributes = node->attributes;
    attributes["min_calib_range"] = to_text(low);
    attributes["max_calib_range"] = to_text(high);
    if (low < 0 && node->find("out_type") != nullptr) attributes["out_type"] = "int8";
    rewrite.replace(*node, blaming([&] { return rewrite.changed(*node, attributes); },
                                   "the thresholds of '", name, "'"));
  }
  return rewrite.result();
}

}  // namespace mxrt

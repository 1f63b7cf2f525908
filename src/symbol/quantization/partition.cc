// The back end MKLDNN_QUANTIZE. An array between two layers of one node is never rounded to 8 bits.

#include <algorithm>
#include <unordered_set>

#include "symbol/quantization/quantize.h"
#include "symbol/quantization/rewriting.h"

namespace mxrt {
namespace {

struct Chain {
  std::vector<const SymbolNode*> layers;
  std::string op;
  std::string name;
  SymbolAttributes attributes{};
};

/// Those that 1.9.1 can apply inside a quantized product.
bool is_activation(const SymbolNode& node, bool after_sum) {
  const std::string_view op = operator_of(node);
  if (op == "clip") return !after_sum && node.op->instance.number("a_min") == 0;
  if (op != "Activation" && op != "LeakyReLU") return false;
  const auto& function = node.op->instance.attribute<std::string>("act_type");
  return function == "relu" || function == "leaky" || function == "gelu";
}

class Partition {
 public:
  explicit Partition(const Symbol& symbol) : rewrite_(symbol) {}

  Symbol run() {
    std::unordered_map<const SymbolNode*, Chain> by_last_layer;
    std::map<std::string, int> counts;
    for (const SymbolNodePointer& node : rewrite_.index().nodes()) {
      std::optional<Chain> chain = chain_from(*node);
      if (!chain) continue;
      chain->name += join_text("_", counts[chain->op]++);
      taken_.insert(chain->layers.begin(), chain->layers.end());
      by_last_layer.emplace(chain->layers.back(), *chain);
    }
    for (const SymbolNodePointer& node : rewrite_.index().nodes()) {
      if (!taken_.contains(node.get())) rewrite_.keep(*node);
      if (by_last_layer.contains(node.get()))
        rewrite_.replace(*node, fuse(by_last_layer.at(node.get())));
    }
    return rewrite_.result();
  }

 private:
  std::optional<Chain> chain_from(const SymbolNode& first) const {
    const bool is_dense = operator_of(first) == "FullyConnected";
    if (!is_dense && (operator_of(first) != "Convolution" ||
                      first.op->instance.attribute<std::string>("layout").ends_with('C')))
      return std::nullopt;
    const std::string op = is_dense ? "_sg_mkldnn_fully_connected" : "_sg_mkldnn_conv";
    Chain chain{{&first}, op, op.substr(1)};
    const auto extend = [&](const auto& suits, const char* word, const char* flag) {
      const std::vector<const SymbolNode*>& readers = rewrite_.readers(*chain.layers.back());
      const SymbolNode* next = readers.size() == 1 ? readers[0] : nullptr;
      if (next == nullptr || taken_.contains(next) || next->output_count() != 1 || !suits(*next))
        return false;
      chain.layers.push_back(next);
      chain.name += join_text("_", word);
      chain.attributes[flag] = "true";
      return true;
    };
    const auto is_norm = [&](const SymbolNode& node) {
      return operator_of(node) == "BatchNorm" && node.op->instance.number("axis") == 1 &&
             node.inputs[0].node.get() == &first;
    };
    const auto is_sum = [](const SymbolNode& node) { return operator_of(node) == "elemwise_add"; };
    if (!is_dense) extend(is_norm, "bn", "with_bn");
    const bool adds = !is_dense && extend(is_sum, "add", "with_sum");
    const char* flag = adds ? "with_postsum_act" : "with_act";
    extend([&](const SymbolNode& node) { return is_activation(node, adds); },
           is_dense ? "eltwise" : "act", is_dense ? "with_eltwise" : flag);
    return chain;
  }

  SymbolEntries fuse(const Chain& chain) const {
    SymbolEntries inputs;
    std::map<std::string, int> uses;
    const SymbolNode* previous = nullptr;
    SymbolEntries latest;
    for (const SymbolNode* layer : chain.layers) {
      SymbolEntries operands;
      for (const SymbolEntry& input : layer->inputs) {
        if (input.node.get() == previous) {
          operands.insert(operands.begin(), latest[0]);
          continue;
        }
        inputs.push_back(rewrite_[input]);
        const std::string name = name_of(inputs.back());
        operands.push_back(Symbol::variable(join_text(name, uses[name]++), {}).outputs()[0]);
      }
      latest = {
          {std::make_shared<SymbolNode>(layer->name, layer->attributes, layer->op, operands)}};
      previous = layer;
    }
    return apply_operator(chain.op, chain.name, chain.attributes, inputs, {Symbol(latest)});
  }

  Rewrite rewrite_;
  std::unordered_set<const SymbolNode*> taken_;
};

/// Has a node with int32 results do the requantize after it, or skip that and the dequantize too.
Symbol absorb_conversions(const Symbol& symbol) {
  Rewrite rewrite(symbol);
  const auto is_read_only_by = [&](const SymbolNode& node, const auto& suits) {
    return std::ranges::all_of(rewrite.readers(node), [&](const SymbolNode* reader) {
      return reader != nullptr && suits(*reader);
    });
  };
  std::unordered_set<const SymbolNode*> real;
  for (const SymbolNodePointer& node : rewrite.index().nodes()) {
    const SymbolNode* source = node->inputs.empty() ? nullptr : node->inputs[0].node.get();
    if (real.contains(source)) {
      rewrite.replace(*node, {rewrite[node->inputs[0]]});
      continue;
    }
    rewrite.keep(*node);
    if (operator_of(*node) != "_contrib_requantize" ||
        !is_read_only_by(*source, [&](const SymbolNode& reader) { return &reader == node.get(); }))
      continue;
    const std::string_view op = operator_of(*source);
    const bool can_be_real =
        op == "_sg_mkldnn_fully_connected" || op == "_contrib_quantized_elemwise_mul";
    const auto dequantizes = [](const SymbolNode& reader) {
      return operator_of(reader) == "_contrib_dequantize";
    };
    SymbolAttributes attributes = source->attributes;
    if (can_be_real && is_read_only_by(*node, dequantizes)) {
      attributes["enable_float_output"] = "True";
      real.insert(node.get());
    } else if (node->find("max_calib_range") != nullptr &&
               (can_be_real || op == "_sg_mkldnn_conv" ||
                op == "_contrib_quantized_elemwise_add")) {
      for (const char* key : {"min_calib_range", "max_calib_range"})
        attributes[key] = node->attributes.at(key);
    } else {
      continue;
    }
    rewrite.replace(*node, rewrite.changed(*source, attributes));
  }
  return rewrite.result();
}

}  // namespace

Symbol for_backend(const Symbol& symbol, std::string_view backend) {
  if (backend == "MKLDNN_QUANTIZE" || backend == "MKLDNN_POST_QUANTIZE")
    return absorb_conversions(Partition(symbol).run());
  require(backend == "MKLDNN" || backend == "ONEDNN" || backend == "default" || backend == "NONE",
          "mxrt has no backend '", backend, "', only 'MKLDNN' and 'MKLDNN_QUANTIZE'. ",
          "Every graph is compiled without one. For another runtime, use mx.onnx.export_model.");
  return symbol.copy();
}

}  // namespace mxrt

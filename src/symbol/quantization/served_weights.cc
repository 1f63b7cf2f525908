#include "symbol/quantization/served_weights.h"

#include <algorithm>

#include "ops/quantization/ranges.h"
#include "runtime/call/compute.h"
#include "symbol/quantization/fused.h"
#include "symbol/quantization/rewriting.h"

namespace mxrt {
namespace {

bool reads_only_rounded(const SymbolNode* reader, const SymbolNode& weight) {
  if (reader == nullptr) return false;
  const std::string_view op = operator_of(*reader);
  const bool by_channel = op == "_sg_mkldnn_conv" || (op == "_sg_mkldnn_fully_connected" &&
                                                      is_set(*reader, "channel_wise_quantize"));
  const auto is_weight = [&](const SymbolEntry& input) { return input.node.get() == &weight; };
  return by_channel && is_set(*reader, "quantized") && is_weight(reader->inputs[1]) &&
         std::ranges::count_if(reader->inputs, is_weight) == 1;
}

}  // namespace

std::optional<Symbol> round_weights(const Symbol& symbol,
                                    std::map<std::string, NDArray>& parameters) {
  Rewrite rewrite(symbol);
  std::map<std::string, int> namesakes;
  for (const auto& variable : rewrite.index().variables()) ++namesakes[variable.node->name];
  const auto is_roundable = [&](const SymbolNode& node) {
    const auto found = node.is_variable() ? parameters.find(node.name) : parameters.end();
    return found != parameters.end() && namesakes[node.name] == 1 && !found->second.is_sparse() &&
           found->second.dtype() == DType::kFloat32 && found->second.shape().size() > 1 &&
           element_count(found->second.shape()) > 0 &&
           std::ranges::all_of(rewrite.readers(node), [&](const SymbolNode* reader) {
             return reads_only_rounded(reader, node);
           });
  };
  bool has_rounded = false;
  for (const SymbolNodePointer& node : rewrite.index().nodes()) {
    if (!is_roundable(*node)) {
      rewrite.keep(*node);
      continue;
    }
    const auto add_parameter = [&](const char* suffix, const NDArray& array) {
      parameters[node->name + suffix] = array;
      return Symbol::variable(node->name + suffix, {}).outputs()[0];
    };
    const NDArray weight = parameters.extract(node->name).mapped();
    const NDArray steps = compute("steps of a weight", {weight}, {},
                                  [](const ir::Values& in) { return step_by_channel(in[0]); });
    const NDArray integers =
        compute("round a weight", {weight, steps}, {},
                [](const ir::Values& in) { return ops::round_to(in[0] / in[1], DType::kInt8); });
    // The layer rounds this again, which changes nothing.
    const SymbolEntries wide = apply_operator("Cast", node->name + ":cast", {{"dtype", "float32"}},
                                              {add_parameter(":integers", integers)});
    rewrite.replace(*node, apply_operator("broadcast_mul", node->name, {},
                                          {wide[0], add_parameter(":steps", steps)}));
    has_rounded = true;
  }
  return has_rounded ? std::optional(rewrite.result()) : std::nullopt;
}

}  // namespace mxrt

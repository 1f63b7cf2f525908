#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

using ir::Fn;
using ir::Graph;
using ir::Value;
using ir::Values;

/// A convolution or a matrix product, taken apart so that it can be extended.
struct Parts {
  explicit Parts(Value node) : primitive(ir::node_of(node).primitive), type(node.type()) {
    const Values in = node.graph().values(ir::node_of(node).operands);
    x = in[0];
    weight = in[1];
    if (epilogue().bias) bias = in[2];
    if (epilogue().residual) residual = in.back();
  }

  ir::Epilogue& epilogue() {
    auto* convolution = std::get_if<ir::Convolution>(&primitive);
    return convolution != nullptr ? convolution->epilogue
                                  : std::get<ir::MatMul>(primitive).epilogue;
  }

  Value assemble() {
    epilogue().bias = bool(bias);
    epilogue().residual = bool(residual);
    Values operands{x, weight};
    if (bias) operands.push_back(bias);
    if (residual) operands.push_back(residual);
    return x.graph().add(primitive, operands, type);
  }

  ir::Primitive primitive;
  TensorType type;
  Value x, weight, bias, residual;
};

/// The vector, if the image is one number for each channel.
Value per_channel(Value image) {
  const ir::Node& node = ir::node_of(image);
  const Value source =
      ir::is<ir::Broadcast>(node.primitive) ? image.graph().value(node.operands[0]) : image;
  if (source.size() != source.size(1)) return {};
  return ir::broadcast_to(ir::reshape(source, {source.size()}), {image.size(1)});
}

/// fn(product, other) as one node, if that can be done.
Value absorb(Fn fn, Parts parts, Value other, Stability& stability) {
  // cuBLASLt does not promise that its ReLU passes NaN on.
  if (ir::is<ir::MatMul>(parts.primitive) && fn != Fn::add) return {};
  if (parts.epilogue().relu) return {};
  if (fn == Fn::relu) {
    parts.epilogue().relu = true;
    return parts.assemble();
  }
  if (parts.residual || (fn != Fn::add && fn != Fn::subtract && fn != Fn::multiply)) return {};
  const Value vector = per_channel(other);
  if (!vector) {
    if (fn != Fn::add || ir::is<ir::Broadcast>(ir::node_of(other).primitive)) return {};
    parts.residual = other;
  } else if (fn == Fn::multiply) {
    if (!stability.is_stable(parts.weight.id()) || !stability.is_fixed(vector.id())) return {};
    parts.weight = parts.weight * ir::along_axis(vector, 0, parts.weight.rank());
    if (parts.bias) parts.bias = parts.bias * vector;
  } else {
    const Value shift = fn == Fn::add ? vector : -vector;
    parts.bias = parts.bias ? parts.bias + shift : shift;
  }
  return parts.assemble();
}

}  // namespace

Graph fuse_epilogues(const Graph& graph, const Interface& interface, Preferences preferences) {
  const auto takes_epilogue = [&](Value value) {
    const ir::Primitive& primitive = ir::node_of(value).primitive;
    return ir::is<ir::Convolution>(primitive) ||
           (preferences.matmul_epilogue && ir::is<ir::MatMul>(primitive) && value.rank() == 2);
  };
  const std::vector<int> uses = ir::count_uses(graph);
  std::optional<Stability> stability;
  return ir::rewrite(graph, [&](Graph& target, int id, const Values& operands) {
    if (!stability) stability.emplace(target, interface);
    const ir::Node& node = graph[id];
    if (const auto* elementwise = std::get_if<ir::Elementwise>(&node.primitive)) {
      const Fn fn = elementwise->fn;
      const size_t sides = fn == Fn::add || fn == Fn::multiply ? 2 : 1;
      for (size_t side = 0; side < sides; ++side) {
        if (uses[node.operands[side]] > 1 || !takes_epilogue(operands[side])) continue;
        const Value other = side == 0 ? operands.back() : operands[0];
        if (const Value fused = absorb(fn, Parts(operands[side]), other, *stability)) return fused;
      }
    }
    return target.add(node.primitive, operands, node.type);
  });
}

}  // namespace mxrt::compiler

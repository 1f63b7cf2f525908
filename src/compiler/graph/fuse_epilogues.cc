#include <unordered_set>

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
  const auto narrow = [&](Value value) { return ir::cast(value, parts.type.dtype); };
  const auto like_vector = [&](Value value) { return ir::cast(value, vector.dtype()); };
  if (!vector) {
    if (fn != Fn::add || ir::is<ir::Broadcast>(ir::node_of(other).primitive)) return {};
    parts.residual = other;
  } else if (fn == Fn::multiply) {
    if (!stability.is_stable(parts.weight.id()) || !stability.is_fixed(vector.id())) return {};
    // A small factor would take float16 weights below their range. Batch norm's is float32.
    if (vector.dtype() == DType::kFloat16) return {};
    parts.weight =
        narrow(like_vector(parts.weight) * ir::along_axis(vector, 0, parts.weight.rank()));
    if (parts.bias) parts.bias = narrow(like_vector(parts.bias) * vector);
  } else {
    const Value shift = fn == Fn::add ? vector : -vector;
    parts.bias = narrow(parts.bias ? like_vector(parts.bias) + shift : shift);
  }
  return parts.assemble();
}

Value source_of(Value value) { return value.graph().value(ir::node_of(value).operands[0]); }

std::optional<double> number_in(Value value) {
  while (ir::is_view(ir::node_of(value).primitive)) value = source_of(value);
  const auto* constant = std::get_if<ir::Constant>(&ir::node_of(value).primitive);
  return constant != nullptr ? std::optional(constant->number) : std::nullopt;
}

/// minimum(floored, top) as one node, if it clips a convolution from 0 to a constant.
Value absorb_clip(Value floored, Value top) {
  const ir::Node& node = ir::node_of(floored);
  if (node.primitive != ir::Primitive(ir::Elementwise{Fn::maximum})) return {};
  const Values in = floored.graph().values(node.operands);
  const auto ceiling = static_cast<float>(number_in(top).value_or(0));
  if (!ir::is<ir::Convolution>(ir::node_of(in[0]).primitive) || number_in(in[1]) != 0.0 ||
      !(ceiling > 0))
    return {};
  Parts parts(in[0]);
  if (parts.epilogue().relu) return {};
  parts.epilogue().relu = true;
  parts.epilogue().ceiling = ceiling;
  return parts.assemble();
}

/// The addend of a matrix whose rows have been given several axes, as that matrix's. May be absent.
Value for_rows_of(Value matrix, Value addend) {
  if (!ir::is<ir::Broadcast>(ir::node_of(addend).primitive))
    return ir::reshape(addend, matrix.shape());
  const Value row = source_of(addend);
  if (row.size() != row.size(-1)) return {};
  return ir::broadcast_to(ir::reshape(row, {row.size()}), matrix.shape());
}

/// For each node, whether it is only shifted and scaled by stable values, and then narrowed to a
/// half type. No other reader may be given it rounded, or overflowed.
std::vector<bool> find_soon_narrowed(const Graph& graph, const Interface& interface,
                                     const std::vector<int>& uses) {
  Stability stability(graph, interface);
  std::vector<bool> narrowed(graph.size());
  for (int id = graph.size() - 1; id >= graph.input_count(); --id) {
    const ir::Node& node = graph[id];
    if (uses[id] == 0 || node.operands.empty() || uses[node.operands[0]] > 1) continue;
    const auto is = [&](Fn fn) { return node.primitive == ir::Primitive(ir::Elementwise{fn}); };
    narrowed[node.operands[0]] = ir::is<ir::Cast>(node.primitive)
                                     ? is_half(node.type.dtype)
                                     : (is(Fn::add) || is(Fn::subtract) || is(Fn::multiply)) &&
                                           narrowed[id] && stability.is_stable(node.operands[1]);
  }
  return narrowed;
}

}  // namespace

Graph fuse_epilogues(const Graph& graph, const Interface& interface, const Backend& backend) {
  std::optional<Stability> stability;
  const auto takes_epilogue = [&](Value value) {
    const ir::Primitive& primitive = ir::node_of(value).primitive;
    return ir::is<ir::Convolution>(primitive) ||
           has_packed_weight(value.graph(), value.id(), *stability, backend) ||
           (backend.preferences().matmul_epilogue && ir::is<ir::MatMul>(primitive) &&
            value.rank() == 2);
  };
  const std::vector<int> uses = ir::count_uses(graph);
  // Batch norm widens a half-precision product. For inference it is folded through that cast.
  const std::vector<bool> soon_narrowed = find_soon_narrowed(graph, interface, uses);
  std::unordered_set<int> widened_products;
  const auto widen_product = [&](Value product) {
    const Value wide = ir::widen(product);
    widened_products.insert(wide.id());
    return wide;
  };
  const auto is_regrouped_product = [&](Value x, const ir::Node& was) {
    return ir::is<ir::Reshape>(ir::node_of(x).primitive) && takes_epilogue(source_of(x)) &&
           source_of(x).rank() == 2 && x.rank() > 2 && x.size(-1) == source_of(x).size(1) &&
           (!ir::is<ir::Reshape>(was.primitive) || uses[was.operands[0]] == 1);
  };
  const auto is_sole_chain = [&](int id) {
    return uses[id] == 1 && !graph[id].operands.empty() && uses[graph[id].operands[0]] == 1;
  };
  return ir::rewrite(graph, [&](Graph& target, int id, const Values& operands) {
    if (!stability) stability.emplace(target, interface);
    const ir::Node& node = graph[id];
    if (ir::is<ir::Cast>(node.primitive) && uses[node.operands[0]] == 1) {
      const Value x = operands[0];
      if (widened_products.contains(x.id()) && source_of(x).dtype() == node.type.dtype)
        return source_of(x);
      if (soon_narrowed[id] && takes_epilogue(x) && is_half(x.dtype()) &&
          node.type.dtype == widened(x.dtype()) && stability->is_stable(Parts(x).weight.id()))
        return widen_product(x);
    }
    if (const auto* elementwise = std::get_if<ir::Elementwise>(&node.primitive)) {
      const Fn fn = elementwise->fn;
      if (fn == Fn::minimum && backend.preferences().capped_relu &&
          is_sole_chain(node.operands[0])) {
        if (const Value fused = absorb_clip(operands[0], operands[1])) return fused;
      }
      const size_t sides = fn == Fn::add || fn == Fn::multiply ? 2 : 1;
      for (size_t side = 0; side < sides; ++side) {
        if (uses[node.operands[side]] > 1) continue;
        const Value x = operands[side];
        const Value other = side == 0 ? operands.back() : operands[0];
        if (takes_epilogue(x)) {
          if (const Value fused = absorb(fn, Parts(x), other, *stability)) return fused;
        } else if (is_regrouped_product(x, graph[node.operands[side]])) {
          const Value addend = for_rows_of(source_of(x), other);
          if (const Value fused =
                  addend ? absorb(fn, Parts(source_of(x)), addend, *stability) : Value())
            return ir::reshape(fused, x.shape());
        } else if (widened_products.contains(x.id()) && stability->is_stable(other.id()) &&
                   per_channel(other)) {
          if (const Value fused = absorb(fn, Parts(source_of(x)), other, *stability))
            return widen_product(fused);
        }
      }
    }
    return target.add(node.primitive, operands, node.type);
  });
}

}  // namespace mxrt::compiler

#include "ir/attention.h"

#include <limits>

#include "ir/host.h"

namespace mxrt::ir {
namespace {

/// Between (batch, time, heads, depth) and (batch, heads, time, depth).
Value by_head(Value x) { return swap_axes(x, 1, 2); }
Value flipped(Value matrices) { return swap_axes(matrices, -1, -2); }

/// The softmax of the scores that are seen, with axes (batch, heads, queries, keys).
Value probabilities_of(Value scores, Value lengths, bool causal) {
  const auto positions = [&](int64_t axis) {
    return along_axis(iota(scores.graph(), scores.size(axis)), axis, 4);
  };
  Value limit = along_axis(lengths, 0, 4);
  if (causal) limit = minimum(limit, positions(2) + 1);
  const Value seen = cast(less(positions(3), limit), scores.dtype());
  const Value top =
      reduce(Reducer::kMax, select(seen, scores, -std::numeric_limits<double>::infinity()), {3});
  const Value weights = seen * exp(select(seen, scores - stop_gradient(top), 0));
  const Value total = sum(weights, {3});
  return weights / (total + equal(total, 0));
}

/// Keys or values with zeros past each length. A probability of zero alone would not stop NaN or
/// infinity.
Value without_padding(Value x, Value lengths) {
  const Node* source = &node_of(lengths);
  while (is_view(source->primitive)) source = &x.graph()[source->operands[0]];
  if (source->primitive == Primitive(Constant{static_cast<double>(x.size(1))})) return x;
  const Value inside =
      less(along_axis(iota(x.graph(), x.size(1)), 1, 4), along_axis(lengths, 0, 4));
  return select(cast(inside, x.dtype()), x, 0);
}

int64_t room_for_notes(Value query) {
  return is_half(query.dtype()) ? 2 * query.size() / query.size(3) : 0;
}

Value spelled_out(const Attention& attention, const Values& operands, bool was_half) {
  const Value query = by_head(operands[0]);
  const Value key = by_head(without_padding(operands[1], operands[3]));
  const Value value = by_head(without_padding(operands[2], operands[3]));
  const Value probabilities = probabilities_of(matmul(query, flipped(key)) * attention.scale,
                                               operands[3], attention.causal);
  const auto dropped = [&](Value x) {
    if (attention.dropout == 0) return x;
    const Random draws{attention.stream, attention.dropout, was_half};
    const Value kept = x.graph().add(draws, {}, {x.shape(), DType::kBool});
    return x * cast(kept, x.dtype()) * (1 / (1 - attention.dropout));
  };
  if (operands.size() == 4) return pack({by_head(matmul(dropped(probabilities), value))});

  const Value gradient = by_head(operands[4]);
  const Value to_probabilities = dropped(matmul(gradient, flipped(value)));
  const Value to_scores = probabilities *
                          (to_probabilities - sum(to_probabilities * probabilities, {3})) *
                          attention.scale;
  return pack({by_head(matmul(to_scores, key)), by_head(matmul(flipped(to_scores), query)),
               by_head(matmul(flipped(dropped(probabilities)), gradient))});
}

}  // namespace

Value attend(const Attention& attention, Value query, Value key, Value value, Value lengths) {
  if (query.size() == 0 || key.size() == 0) return full_like(query, 0);
  // Our own kernel stops at each length. A library's, for half types, multiplies whole tiles.
  const auto given = [&](Value x) { return is_half(x.dtype()) ? without_padding(x, lengths) : x; };
  const Value seen_key = given(key);
  const Value seen_value = given(value);
  const Value packed = query.graph().add(attention, {query, seen_key, seen_value, lengths},
                                         {{query.size() + room_for_notes(query)}, query.dtype()});
  const auto rule = [attention](const Values& in, Value /*result*/, Value gradient) {
    const TensorType type{{in[0].size() + 2 * in[1].size()}, gradient.dtype()};
    Values operands{in[0], in[5], in[6], in[3], gradient};
    if (is_half(type.dtype)) operands.push_back(in[4]);
    return unpack(gradient.graph().add(AttentionGradient{attention}, operands, type),
                  {in[0].shape(), in[1].shape(), in[2].shape()});
  };
  return with_gradient(unpack(packed, {query.shape()})[0],
                       {query, key, value, lengths, packed, seen_key, seen_value}, rule);
}

const Attention& attention_of(const Primitive& primitive) {
  const auto* gradient = std::get_if<AttentionGradient>(&primitive);
  return gradient != nullptr ? gradient->forward : std::get<Attention>(primitive);
}

Value decompose_attention(const Node& node, const Values& operands, bool to_differentiate) {
  const auto* backward = std::get_if<AttentionGradient>(&node.primitive);
  const Attention& attention = attention_of(node.primitive);
  if (!is_half(node.type.dtype)) return spelled_out(attention, operands, false);
  Values wide;
  for (const Value operand : operands) wide.push_back(widen(operand));
  if (backward != nullptr) wide.pop_back();
  if (to_differentiate) return cast(spelled_out(attention, wide, true), node.type.dtype);
  const int64_t notes = backward != nullptr ? 0 : room_for_notes(operands[0]);
  const TensorType type{{node.type.size() - notes}, DType::kFloat32};
  return pad(cast(wide[0].graph().add(node.primitive, wide, type), node.type.dtype), {0}, {notes});
}

}  // namespace mxrt::ir

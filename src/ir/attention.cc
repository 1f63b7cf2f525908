#include "ir/attention.h"

#include <limits>

#include "ir/decompose.h"
#include "ir/match.h"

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
  if (match::matches(match::number(static_cast<double>(x.size(1))), lengths)) return x;
  const Value inside =
      less(along_axis(iota(x.graph(), x.size(1)), 1, 4), along_axis(lengths, 0, 4));
  return select(cast(inside, x.dtype()), x, 0);
}

TensorType statistics_type(Value query) {
  return {{query.size(0), query.size(2), query.size(1)}, DType::kFloat32};
}

Values add_attention(const Primitive& primitive, const Values& in) {
  std::vector types{in[0].type()};
  if (is<AttentionGradient>(primitive)) {
    types.insert(types.end(), {in[1].type(), in[2].type()});
  } else if (is_half(in[0].dtype())) {
    types.push_back(statistics_type(in[0]));
  }
  return in[0].graph().add_several(primitive, in, types);
}

/// An AttentionGradient gets a fourth result here, the gradient of the scores.
Values spelled_out(const Primitive& primitive, const Values& operands, bool was_half) {
  const Attention& attention = attention_of(primitive);
  const Value query = by_head(operands[0]);
  const Value key = by_head(without_padding(operands[1], operands[3]));
  const Value value = by_head(without_padding(operands[2], operands[3]));
  Value scores = matmul(query, flipped(key)) * attention.scale;
  if (has_bias(primitive, operands.size())) scores = scores + operands.back();
  const Value probabilities = probabilities_of(scores, operands[3], attention.causal);
  const auto dropped = [&](Value x) {
    if (attention.dropout == 0) return x;
    const Random draws{attention.stream, attention.dropout, was_half};
    const Value kept = x.graph().add(draws, {}, {x.shape(), DType::kBool});
    return x * cast(kept, x.dtype()) * (1 / (1 - attention.dropout));
  };
  if (is<Attention>(primitive)) return {by_head(matmul(dropped(probabilities), value))};

  const Value gradient = by_head(operands[4]);
  const Value to_probabilities = dropped(matmul(gradient, flipped(value)));
  const Value to_scores =
      probabilities * (to_probabilities - sum(to_probabilities * probabilities, {3}));
  const Value to_products = to_scores * attention.scale;
  return {by_head(matmul(to_products, key)), by_head(matmul(flipped(to_products), query)),
          by_head(matmul(flipped(dropped(probabilities)), gradient)), to_scores};
}

/// Without the results that only a kernel of a half type keeps for its gradient.
Values widened_operands(const Primitive& primitive, const Values& operands) {
  Values wide(operands.begin(), operands.begin() + (is<Attention>(primitive) ? 4 : 5));
  if (has_bias(primitive, operands.size())) wide.push_back(operands.back());
  for (Value& operand : wide) operand = widen_operand(operand);
  return wide;
}

/// The bias as a kernel takes it.
Value prepared(Value bias, Value query, int64_t keys) {
  Shape shape = bias.shape();
  shape.insert(shape.begin(), 4 - bias.rank(), 1);
  bias = reshape(bias, shape);
  shape.back() = keys;
  bias = broadcast_to(bias, shape);
  if (!is_half(query.dtype())) return cast(bias, query.dtype());
  // A shift changes no softmax. Without it, a mask of -1e9 would become infinite, and the
  // statistics of a row that is all masked would have no digits left.
  constexpr double kLowest = -60000;
  const Value wide = cast(bias, DType::kFloat32);
  return cast(maximum(wide - stop_gradient(reduce(Reducer::kMax, wide, {3})), kLowest),
              query.dtype());
}

}  // namespace

Value attend(const Attention& attention, Value query, Value key, Value value, Value lengths,
             Value bias) {
  if (query.size() == 0 || key.size() == 0) return full_like(query, 0);
  // Our own kernel stops at each length. A library's, for half types, multiplies whole tiles.
  const auto given = [&](Value x) { return is_half(x.dtype()) ? without_padding(x, lengths) : x; };
  Values operands{query, given(key), given(value), lengths};
  // What gets a gradient, and then the operands of the AttentionGradient but for the fifth.
  Values inputs{query, key, value};
  if (bias) inputs.push_back(prepared(bias, query, key.size(1)));
  const size_t differentiated = inputs.size();
  inputs.insert(inputs.end(), operands.begin(), operands.end());
  if (bias) operands.push_back(inputs[3]);
  const Values results = add_attention(attention, operands);
  if (is_half(query.dtype())) inputs.insert(inputs.end(), results.begin(), results.end());
  if (bias) inputs.push_back(operands.back());
  return with_gradient(results[0], inputs, [=](const Values& in, Value /*y*/, Value g) {
    const AttentionGradient gradient{attention};
    Values kept(in.begin() + differentiated, in.end());
    kept.insert(kept.begin() + 4, g);
    Values sent = add_attention(gradient, kept);
    if (!has_bias(gradient, kept.size())) return sent;
    // No kernel gives this one. It is dead code unless the bias is trained.
    const Value to_scores =
        spelled_out(gradient, widened_operands(gradient, kept), is_half(g.dtype()))[3];
    sent.push_back(cast(sum_to(to_scores, kept.back().shape()), g.dtype()));
    return sent;
  });
}

bool has_bias(const Primitive& primitive, size_t operand_count) {
  return operand_count % 2 == (is<Attention>(primitive) ? 1 : 0);
}

const Attention& attention_of(const Primitive& primitive) {
  const auto* gradient = std::get_if<AttentionGradient>(&primitive);
  return gradient != nullptr ? gradient->forward : std::get<Attention>(primitive);
}

Values decompose_attention(const Primitive& primitive, const Values& operands,
                           bool to_differentiate) {
  const Value query = operands[0];
  const bool was_half = is_half(query.dtype());
  const bool backward = is<AttentionGradient>(primitive);
  const Values wide = widened_operands(primitive, operands);
  Values results = was_half && !to_differentiate ? add_attention(primitive, wide)
                                                 : spelled_out(primitive, wide, was_half);
  results.resize(backward ? 3 : 1);
  for (Value& result : results) result = cast(result, query.dtype());
  if (was_half && !backward)
    results.push_back(constant(query.graph(), 0, DType::kFloat32, statistics_type(query).shape));
  return results;
}

}  // namespace mxrt::ir

#include "ir/attention.h"

#include <cmath>
#include <limits>

#include "ir/host.h"

namespace mxrt::ir {
namespace {

/// Between (batch, time, heads, depth) and (batch, heads, time, depth).
Value by_head(Value x) { return swap_axes(x, 1, 2); }
Value flipped(Value matrices) { return swap_axes(matrices, -1, -2); }

/// The softmax of the scores that are seen, with axes (batch, heads, queries, keys).
Value shares_of(Value scores, Value lengths, bool causal) {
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

}  // namespace

Value attend(Value query, Value key, Value value, Value lengths, bool causal, double dropout) {
  Graph& graph = query.graph();
  if (query.size() == 0 || key.size() == 0) return full_like(query, 0);
  const Attention attention{causal, dropout, dropout > 0 ? graph.new_random_stream() : -1};
  return graph.add(attention, {query, key, value, lengths}, query.type());
}

Values attention_gradients(const Attention& attention, const Values& operands, Value gradient) {
  Values all = operands;
  all.push_back(gradient);
  const TensorType type{{all[0].size() + 2 * all[1].size()}, gradient.dtype()};
  return unpack(gradient.graph().add(AttentionGradient{attention}, all, type),
                {all[0].shape(), all[1].shape(), all[2].shape()});
}

Value decompose_attention(const Node& node, const Values& operands) {
  const auto* backward = std::get_if<AttentionGradient>(&node.primitive);
  const Attention& attention =
      backward != nullptr ? backward->forward : std::get<Attention>(node.primitive);
  const Value query = by_head(operands[0]);
  const Value key = by_head(operands[1]);
  const Value value = by_head(operands[2]);
  const double scale = 1 / std::sqrt(static_cast<double>(query.size(3)));
  const Value shares =
      shares_of(matmul(query, flipped(key)) * scale, operands[3], attention.causal);
  const auto dropped = [&](Value x) {
    if (attention.dropout == 0) return x;
    const Value draws = x.graph().add(Random{attention.stream}, {}, {x.shape(), DType::kFloat32});
    return x * (cast(greater_equal(draws, attention.dropout), x.dtype()) / (1 - attention.dropout));
  };
  if (backward == nullptr) return by_head(matmul(dropped(shares), value));

  const Value gradient = by_head(operands[4]);
  const Value to_shares = dropped(matmul(gradient, flipped(value)));
  const Value to_scores = shares * (to_shares - sum(to_shares * shares, {3})) * scale;
  return pack({by_head(matmul(to_scores, key)), by_head(matmul(flipped(to_scores), query)),
               by_head(matmul(flipped(dropped(shares)), gradient))});
}

}  // namespace mxrt::ir

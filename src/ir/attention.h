#pragma once

#include "ir/graph.h"

namespace mxrt::ir {

/// softmax(query key' / sqrt(depth)) value, for each head. These three have axes (batch, time,
/// heads, depth). Each example sees its first `lengths` keys; a query that sees none gives zeros.
/// With `causal`, query i sees no key past i. `dropout` is the chance that a share is dropped.
Value attend(Value query, Value key, Value value, Value lengths, bool causal, double dropout);

/// The gradients of query, key and value.
Values attention_gradients(const Attention& attention, const Values& operands, Value gradient);

/// For an Attention or an AttentionGradient.
Value decompose_attention(const Node& node, const Values& operands);

}  // namespace mxrt::ir

#pragma once

#include "ir/graph.h"

namespace mxrt::ir {

/// softmax(query key' * scale) value, for each head. These three have axes (batch, time, heads,
/// depth). Each example sees its first `lengths` keys; a query that sees none gives zeros.
Value attend(const Attention& attention, Value query, Value key, Value value, Value lengths);
/// The same in float32 and without a gradient, with a fifth operand that is added to the scaled
/// products. That has axes (batch, heads, queries, keys), of which the first three may have size 1.
Value attend_with_bias(const Attention& attention, const Values& operands);
bool has_bias(const Primitive& primitive, size_t operand_count);

/// For an Attention or an AttentionGradient. One of a half type becomes the same in float32, unless
/// that is `to_differentiate`.
Values decompose_attention(const Primitive& primitive, const Values& operands,
                           bool to_differentiate = false);

/// For an Attention or an AttentionGradient.
const Attention& attention_of(const Primitive& primitive);

}  // namespace mxrt::ir

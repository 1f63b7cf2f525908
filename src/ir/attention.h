#pragma once

#include "ir/graph.h"

namespace mxrt::ir {

/// softmax(query key' * scale) value, for each head. These three have axes (batch, time, heads,
/// depth). Each example sees its first `lengths` keys; a query that sees none gives zeros. A bias
/// is added to the scaled products, and broadcasts to (batch, heads, queries, keys).
Value attend(const Attention& attention, Value query, Value key, Value value, Value lengths,
             Value bias = {});
/// For an Attention or an AttentionGradient. The bias is then the last operand, has the query's
/// dtype, and is whole along the keys.
bool has_bias(const Primitive& primitive, size_t operand_count);

/// For an Attention or an AttentionGradient. One of a half type becomes the same in float32, unless
/// that is `to_differentiate`.
Values decompose_attention(const Primitive& primitive, const Values& operands,
                           bool to_differentiate = false);

/// For an Attention or an AttentionGradient.
const Attention& attention_of(const Primitive& primitive);

}  // namespace mxrt::ir

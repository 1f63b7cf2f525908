"""ONNX's products, norms, softmax and attention."""

import math
from typing import Any

from ... import symbol as sym
from ...symbol.symbol import Symbol
from .._support import Unsupported
from .rearrangement import flattened
from .values import Node, Rule, Value


def _scaled(x: Symbol, factor: float) -> Symbol:
    return x if factor == 1 else x * factor


def _transposed(x: Value) -> Symbol:
    return sym.transpose(x.symbol) if x.constant is None else x.parameter(x.constant.T)


def _gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Symbol:
    if node.get("transA") and a.rank != 2:
        raise Unsupported("transA is supported only for a matrix")
    rows = _transposed(a) if node.get("transA") else a.symbol
    weight = b.symbol if node.get("transB") else _transposed(b)
    units = b.size(0 if node.get("transB") else 1)
    alpha, beta = node.get("alpha", 1), node.get("beta", 1)
    if c is not None and c.sizes == (units,) and alpha == beta == 1:
        return sym.FullyConnected(rows, weight, c.symbol, num_hidden=units, flatten=False)
    y = _scaled(
        sym.FullyConnected(rows, weight, no_bias=True, num_hidden=units, flatten=False), alpha
    )
    return y if c is None else sym.broadcast_add(y, _scaled(c.symbol, beta))


def _matmul(node: Node, a: Value, b: Value) -> Symbol:
    if b.rank == 2 and b.constant is not None:
        units = b.size(1)
        return sym.FullyConnected(
            a.symbol, _transposed(b), num_hidden=units, no_bias=True, flatten=False
        )
    rank = max(a.rank, b.rank, 3)
    shapes = [a.shape, b.shape if b.rank > 1 else (*b.shape, 1)]
    sides = [a.symbol, b.symbol if b.rank > 1 else sym.expand_dims(b.symbol, 1)]
    for side, shape in enumerate(shapes):
        for _ in range(rank - len(shape)):
            sides[side] = sym.expand_dims(sides[side], 0)
        shapes[side] = (1,) * (rank - len(shape)) + shape
    for own, other in ((0, 1), (1, 0)):
        if axes := tuple(i for i in range(rank - 2) if shapes[own][i] == 1 != shapes[other][i]):
            sides[own] = sym.broadcast_like(sides[own], sides[other], lhs_axes=axes, rhs_axes=axes)
    added = {0: max(a.rank, b.rank) < 3, rank - 2: a.rank == 1, rank - 1: b.rank == 1}
    axes = tuple(axis for axis, is_added in added.items() if is_added)
    product = sym.batch_dot(sides[0], sides[1])
    return sym.squeeze(product, axes) if axes else product


def _batch_norm(node: Node, x: Value, gamma: Value, beta: Value, *statistics: Value) -> Symbol:
    node.require("training_mode", 0)
    node.require("spatial", 1)
    # Training writes them, so they must not be shared with equal constants.
    mean, variance = (
        v.symbol if v.constant is None else v.parameter(v.constant) for v in statistics
    )
    settings = {"eps": node.get("epsilon", 1e-5), "momentum": node.get("momentum", 0.9)}
    return sym.BatchNorm(
        x.symbol, gamma.symbol, beta.symbol, mean, variance, fix_gamma=False, **settings
    )


def _standardized(node: Node, x: Symbol, axes: tuple[int, ...], centres: bool = True) -> Symbol:
    wide = sym.cast(x, "float32") if node.dtype == "float16" else x
    if centres:
        wide = sym.broadcast_sub(wide, sym.mean(wide, axes, keepdims=True))
    spread = sym.sqrt(sym.mean(sym.square(wide), axes, keepdims=True) + node.get("epsilon", 1e-5))
    return sym.cast(sym.broadcast_div(wide, spread), node.dtype)


def _layer_norm(node: Node, x: Value, gamma: Value, beta: Value | None = None) -> Symbol:
    axes = tuple(range(node.get("axis", -1) % x.rank, x.rank))
    if len(axes) == 1 and beta is not None and gamma.shape == beta.shape == x.shape[-1:]:
        return sym.LayerNorm(x.symbol, gamma.symbol, beta.symbol, eps=node.get("epsilon", 1e-5))
    centres = node.operator == "LayerNormalization"
    y = sym.broadcast_mul(_standardized(node, x.symbol, axes, centres), gamma.symbol)
    return y if beta is None else sym.broadcast_add(y, beta.symbol)


def _instance_norm(node: Node, x: Value, gamma: Value, beta: Value) -> Symbol:
    return sym.InstanceNorm(x.symbol, gamma.symbol, beta.symbol, eps=node.get("epsilon", 1e-5))


def _group_norm(node: Node, x: Value, *vectors: Value) -> Symbol:
    groups = _standardized(node, sym.reshape(x.symbol, (0, node.get("num_groups"), -1)), (2,))
    # There is a scale for each channel, or before opset 21 for each group.
    y = sym.reshape(groups, (0, vectors[0].size(0), -1))
    gamma, beta = (sym.expand_dims(vector.symbol, 1) for vector in vectors)
    return sym.reshape_like(sym.broadcast_add(sym.broadcast_mul(y, gamma), beta), x.symbol)


def _local_response_norm(node: Node, x: Value) -> Symbol:
    settings = node.get("alpha", 1e-4), node.get("beta", 0.75), node.get("bias", 1)
    return sym.LRN(x.symbol, *settings, nsize=node.get("size"))


def _lp_norm(node: Node, x: Value) -> Symbol:
    length = sym.norm(x.symbol, node.require("p", 2, 1), node.get("axis", -1), keepdims=True)
    return sym.broadcast_div(x.symbol, length + (length == 0))


def _softmax(node: Node, x: Value) -> Symbol:
    function = sym.softmax if node.operator == "Softmax" else sym.log_softmax
    axis = node.get("axis", -1 if node.opset >= 13 else 1)
    if node.opset >= 13 or axis % x.rank == x.rank - 1:
        return function(x.symbol, axis=axis)
    return sym.reshape_like(function(flattened(x, axis)), x.symbol)


def _dropout(node: Node, x: Value, *settings: Value) -> Symbol:
    mode = "always" if node.setting("training_mode", 2) else "training"
    return sym.Dropout(x.symbol, node.setting("ratio", 1, 0.5), mode=mode)


def _attention(node: Node, query: Value, key: Value, value: Value, *more: Any) -> Symbol:
    known = {"is_causal", "q_num_heads", "kv_num_heads", "scale", "qk_matmul_output_mode"}
    known |= {"softmax_precision"}
    if any(more[1:]) or any(
        node.get(name) not in (0, -1) for name in node.attributes.keys() - known
    ):
        raise Unsupported("caches, windows and softcap are not supported")

    def by_head(x: Value, setting: str) -> tuple[Symbol, int]:
        if x.rank == 4:
            return x.symbol, x.size(1)
        heads = node.get(setting)
        return sym.swapaxes(sym.reshape(x.symbol, (0, 0, heads, -1)), 1, 2), heads

    (queries, heads), (keys, shared) = by_head(query, "q_num_heads"), by_head(key, "kv_num_heads")
    values = by_head(value, "kv_num_heads")[0]
    if shared != heads:
        keys, values = (sym.repeat(x, heads // shared, 1) for x in (keys, values))
    scale = node.get("scale") or (query.size(-1) // (heads if query.rank == 3 else 1)) ** -0.5
    scores = sym.batch_dot(queries, keys, transpose_b=True) * scale

    def penalty(seen: Symbol) -> Symbol:
        flags = sym.cast(seen, node.dtype)
        return sym.where(flags, sym.zeros_like(flags), sym.zeros_like(flags) - math.inf)

    if mask := node.input(3):
        scores = sym.broadcast_add(
            scores, penalty(mask.symbol) if mask.dtype == bool else mask.symbol
        )
    if node.get("is_causal"):
        rows, columns = (sym.contrib.arange_like(sym.cast(scores, "int64"), axis=i) for i in (2, 3))
        seen = sym.broadcast_lesser_equal(columns, sym.expand_dims(rows, 1))
        scores = sym.broadcast_add(scores, penalty(seen))
    # A query that sees no key gives zeros.
    sees = sym.broadcast_like(sym.max(scores, -1, keepdims=True) != -math.inf, scores)
    y = sym.batch_dot(sym.where(sees, sym.softmax(scores), sym.zeros_like(scores)), values)
    return y if query.rank == 4 else sym.reshape(sym.swapaxes(y, 1, 2), (0, 0, -1))


RULES: dict[str, Rule] = {
    "Gemm": _gemm,
    "MatMul": _matmul,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "RMSNormalization": _layer_norm,
    "InstanceNormalization": _instance_norm,
    "GroupNormalization": _group_norm,
    "LRN": _local_response_norm,
    "LpNormalization": _lp_norm,
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Dropout": _dropout,
    "Attention": _attention,
}

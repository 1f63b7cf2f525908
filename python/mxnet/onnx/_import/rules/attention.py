"""Attention: ONNX's operator, and the steps by which exporters spell it out."""

import math
import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

from ....symbol.register import compose
from .. import arrays
from ..arrays import reshape, transpose
from ..elementwise import apply, cast, equal, where
from ..node import Node, Rule, inputs_of
from ..sizes import is_fixed
from ..tensor import BOOL, Tensor, is_float
from .idioms import either_order

_BY_TIME = (0, 2, 1, 3)
_FLIPPED = (0, 1, 3, 2)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    is_guarded: bool,
    **settings: Any,
) -> Tensor:
    """If it is guarded, a query for which the bias hides every key gives zeros."""
    operands, is_blind = [query, key, value], None
    if bias:
        bias = arrays.unsqueeze(bias, *range(4 - bias.rank))
        if is_guarded:
            is_blind = equal(arrays.reduce("max", bias, [3]), -math.inf)
            bias = where(is_blind, 0, bias)
        operands.append(bias)
    symbols = (x.symbol for x in operands)
    y = compose("_onnx_attention", "attention", *symbols, use_bias=bool(bias), **settings)
    # Only sizes of 1 can grow by broadcasting.
    kept = [size if is_fixed(size) and size != 1 else None for size in query.shape[:3]]
    for axis in range(3):
        if all(x.shape[axis] == 1 for x in (operands if axis < 2 else [query, *operands[3:]])):
            kept[axis] = 1
    result = Tensor(y, query.dtype, [*kept, value.shape[3]])
    return where(is_blind, 0, result) if is_blind else result


def _unscaled(x: Tensor) -> tuple[Tensor, float]:
    for y, factor in either_order(inputs_of(x, "Mul")):
        if factor.number is not None and factor.number > 0 and factor.rank <= y.rank:
            return y, factor.number
    y, divisor = inputs_of(x, "Div") or (x, x)
    if y is not x and divisor.number is not None and divisor.number > 0 and divisor.rank <= y.rank:
        return y, 1 / divisor.number
    return x, 1


def _flipped(x: Tensor) -> Tensor:
    """With its last two axes exchanged. PyTorch does so in three axes, which would copy."""
    turned = (inputs_of(x, "Reshape") or [None])[0]
    rows = (inputs_of(turned, "Transpose") or [None])[0]
    key = (inputs_of(rows, "Reshape") or [None])[0]
    if (
        key
        and turned
        and turned.source
        and turned.source.get("perm") == [0, 2, 1]
        and key.rank == 4
    ):
        stated = [y.source.inputs[1].known for y in (rows, x)]  # type: ignore[union-attr]
        sizes = [None if shape is None else tuple(shape.tolist()) for shape in stated]
        if sizes == [(-1, *key.shape[2:]), tuple(key.shape[axis] for axis in _FLIPPED)]:
            return key
    return transpose(x, _FLIPPED)


def _as_sums(x: Tensor, depth: int = 2) -> Iterator[tuple[Tensor, list[Tensor]]]:
    """Each term of x, with the others. Scores may get both a bias for positions and a mask."""
    yield x, []
    for part, other in either_order(inputs_of(x, "Add") if depth else []):
        for term, rest in _as_sums(part, depth - 1):
            yield term, [*rest, other]


def recognise_attention(shares: Tensor, value: Tensor) -> Tensor | None:
    """softmax(query key' * scale + bias) value. PyTorch turns NaN into 0 after the softmax."""
    is_nan, zero, plain = inputs_of(shares, "Where") or (None, shares, shares)
    is_guarded = inputs_of(is_nan, "IsNaN") == [plain] and zero.number == 0 and zero.rank <= 4
    shares = plain if is_guarded else shares
    (scores,) = inputs_of(shares, "Softmax") or [None]
    if not (scores and shares.source and scores.rank == value.rank == 4):
        return None
    if shares.source.get("axis") not in (-1, 3) or not is_float(value.dtype):
        return None
    for scaled, addends in _as_sums(scores):
        product, scale = _unscaled(scaled)
        factors = inputs_of(product, "MatMul")
        if factors and factors[0].rank == factors[1].rank == 4:
            (query, of_query), (key, of_key) = map(_unscaled, factors)
            scale *= of_query * of_key
            bias = reduce(operator.add, addends) if addends else None
            return _attend(query, _flipped(key), value, bias, is_guarded, scale=scale)
    return None


def _split_heads(x: Tensor, heads: int) -> Tensor:
    if x.rank == 4:
        return x
    return transpose(reshape(x, [*x.shape[:2], heads, x.shape[2] // heads]), _BY_TIME)


def _for_each_head(x: Tensor, heads: Any) -> Tensor:
    """Keys or values that a group of heads shares."""
    batch, groups, *rest = x.shape
    if groups == heads:
        return x
    copies = arrays.expand(arrays.unsqueeze(x, 2), [heads // groups, 1, 1])
    return reshape(copies, [batch, heads, *rest])


def _attention(node: Node, *inputs: Any) -> Any:
    node.ignore("qk_matmul_output_mode", "softmax_precision")
    has_window = max(node.get("left_window_size", -1), node.get("right_window_size", -1)) >= 0
    if has_window or node.get("softcap") or node.input(6) or node.wants(3):
        return NotImplemented
    query = _split_heads(inputs[0], node.get("q_num_heads"))
    key, value = (_split_heads(x, node.get("kv_num_heads")) for x in inputs[1:3])
    mask, past = node.input(3), node.input(4)
    if past:
        key, value = arrays.concat([past, key], 2), arrays.concat([inputs[5], value], 2)
    bias, is_causal = None, bool(node.get("is_causal"))
    zero = arrays.full([], 0, query.dtype)
    if mask:
        bias = where(mask, zero, -math.inf) if mask.dtype == BOOL else cast(mask, query.dtype)
        bias = arrays.pad(bias, [], [key.shape[2] - bias.shape[-1]], -math.inf)
    if is_causal and (mask or past):
        newest = arrays.positions(query, 2) + (past.shape[2] if past else 0)
        bias, is_causal = (
            where(arrays.arange(key.shape[2]) <= newest, bias or zero, -math.inf),
            False,
        )
    scale = node.get("scale")
    if scale is None and not is_fixed(query.shape[3]):
        query, scale = query / apply("sqrt", zero + query.shape[3]), 1
    keys, values = (_for_each_head(x, query.shape[1]) for x in (key, value))
    scale = query.shape[3] ** -0.5 if scale is None else scale
    y = _attend(query, keys, values, bias, True, scale=scale, causal=is_causal)
    if inputs[0].rank == 3:
        y = reshape(transpose(y, _BY_TIME), [*inputs[0].shape[:2], query.shape[1] * value.shape[3]])
    return [y, key, value]


RULES: dict[str, Rule] = {"Attention": _attention}

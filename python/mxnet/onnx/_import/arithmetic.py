"""ONNX's elementwise operators and reductions."""

import math
from functools import reduce
from typing import Any

import numpy as np

from ... import symbol as sym
from ...symbol.symbol import Symbol
from .._support import Unsupported
from .values import Node, Rule, Value

_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SAME_NAME = ("abs", "ceil", "floor", "exp", "log", "sqrt", "erf", "sign", "reciprocal", "relu")
_UNARY = {
    **{name.capitalize(): name for name in (*_SAME_NAME, *_CIRCULAR, "sigmoid", "softsign")},
    **{f"A{name}": f"arc{name}" for name in _CIRCULAR},
    "Neg": "negative",
    "Not": "logical_not",
}
_FOLDED = {"Add": "add", "Sum": "add", "Sub": "sub", "Mul": "mul", "Div": "div"}
_FOLDED |= {"Max": "maximum", "Min": "minimum"}
_FOLDED |= {"And": "logical_and", "Or": "logical_or", "Xor": "logical_xor"}
_COMPARISONS = {"Equal": "equal", "Greater": "greater", "Less": "lesser"}
_COMPARISONS |= {"GreaterOrEqual": "greater_equal", "LessOrEqual": "lesser_equal"}


def _unary(node: Node, x: Value) -> Symbol:
    return getattr(sym, _UNARY[node.operator])(x.symbol)


def _fold(node: Node, name: str, operands: tuple[Value, ...]) -> Symbol:
    if "axis" in node.attributes:
        raise Unsupported("broadcasting along an axis is from before opset 7")
    return reduce(getattr(sym, f"broadcast_{name}"), (x.symbol for x in operands))


def _folded(node: Node, *operands: Value) -> Symbol:
    return _fold(node, _FOLDED[node.operator], operands)


def _compare(node: Node, *operands: Value) -> Symbol:
    return sym.cast(_fold(node, _COMPARISONS[node.operator], operands), "bool")


def _power(node: Node, base: Value, exponent: Value) -> Symbol:
    if exponent.constant is not None and exponent.constant.tolist() == 2:
        return sym.square(base.symbol)
    working = base.dtype if base.dtype.kind == "f" else "float64"
    a, b = (sym.cast(x.symbol, working) for x in (base, exponent))
    return sym.cast(sym.broadcast_power(a, b), base.dtype)


def _mod(node: Node, a: Value, b: Value) -> Symbol:
    if not node.get("fmod"):
        return sym.broadcast_mod(a.symbol, b.symbol)
    return sym.broadcast_mul(sym.broadcast_mod(abs(a.symbol), abs(b.symbol)), sym.sign(a.symbol))


def _round(node: Node, x: Value) -> Symbol:
    """Halves go to the even neighbour."""
    is_half = abs(x.symbol - sym.trunc(x.symbol)) == 0.5
    return sym.where(is_half, sym.round(x.symbol / 2) * 2, sym.round(x.symbol))


def _where(node: Node, *operands: Value) -> Symbol:
    parts = [sym.cast(x.symbol, node.dtype) for x in operands]
    nothing = reduce(sym.broadcast_add, map(sym.zeros_like, parts))
    condition, a, b = (sym.broadcast_add(part, nothing) for part in parts)
    return sym.where(condition, a, b)


def _clip(node: Node, x: Value, *bounds: Value | None) -> Symbol:
    if x.dtype.kind == "f" and all(b is None or b.constant is not None for b in bounds):
        low, high = node.setting("min", 1, -math.inf), node.setting("max", 2, math.inf)
        return sym.clip(x.symbol, min(low, high), high)
    y = x.symbol
    for bound, limit in zip(bounds, (sym.broadcast_maximum, sym.broadcast_minimum), strict=False):
        y = y if bound is None else limit(y, bound.symbol)
    return y


def _gelu(node: Node, value: Value) -> Symbol:
    x = value.symbol
    if node.get("approximate", "none") == "none":
        return sym.LeakyReLU(x, act_type="gelu")
    return x * (sym.tanh((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1) * 0.5


def _prelu(node: Node, x: Value, slope: Value) -> Symbol:
    return sym.relu(x.symbol) - sym.broadcast_mul(sym.relu(-x.symbol), slope.symbol)


def _selu(node: Node, x: Value) -> Symbol:
    curve = sym.LeakyReLU(x.symbol, act_type="elu", slope=node.get("alpha", 1.6732632423543772))
    return curve * node.get("gamma", 1.0507009873554805)


def _log_sum_exp(x: Symbol, **where: Any) -> Symbol:
    top = sym.max(x, axis=where["axis"], keepdims=True)
    return sym.log(sym.sum(sym.exp(sym.broadcast_sub(x, top)), **where)) + sym.max(x, **where)


_REDUCTIONS: dict[str, Rule] = {
    "ReduceSum": lambda x, **where: sym.sum(x, **where),
    "ReduceMean": lambda x, **where: sym.mean(x, **where),
    "ReduceMax": lambda x, **where: sym.max(x, **where),
    "ReduceMin": lambda x, **where: sym.min(x, **where),
    "ReduceProd": lambda x, **where: sym.prod(x, **where),
    "ReduceL1": lambda x, **where: sym.sum(abs(x), **where),
    "ReduceL2": lambda x, **where: sym.sqrt(sym.sum(sym.square(x), **where)),
    "ReduceSumSquare": lambda x, **where: sym.sum(sym.square(x), **where),
    "ReduceLogSum": lambda x, **where: sym.log(sym.sum(x, **where)),
    "ReduceLogSumExp": _log_sum_exp,
}


def _reduce(node: Node, x: Value, *axes_input: Value) -> Symbol:
    rule, axes = _REDUCTIONS[node.operator], node.setting("axes", 1)
    if not axes and node.get("noop_with_empty_axes"):
        return rule(sym.expand_dims(x.symbol, 0), axis=0, keepdims=False)
    return rule(
        x.symbol, axis=tuple(axes) if axes else None, keepdims=bool(node.get("keepdims", 1))
    )


def _arg_reduce(node: Node, x: Value) -> Symbol:
    node.require("select_last_index", 0)
    axis = node.get("axis", 0)
    # Unlike argmax, topk gives its positions as integers.
    places = sym.topk(x.symbol, axis, 1, is_ascend=node.operator == "ArgMin", dtype="int64")
    return places if node.get("keepdims", 1) else sym.squeeze(places, axis)


def _top_k(node: Node, x: Value, *k_input: Value) -> list[Symbol]:
    k, ascending = int(np.ravel(node.setting("k", 1))[0]), not node.get("largest", 1)
    if k == 0:
        raise Unsupported("it makes an empty array")
    return list(sym.topk(x.symbol, node.get("axis", -1), k, "both", ascending, dtype="int64"))


def _running_sum(node: Node, x: Value, axis_input: Value) -> Symbol:
    axis = axis_input.values.item()
    y = sym.flip(x.symbol, axis) if node.get("reverse") else x.symbol
    sums = sym.cumsum(y, axis=axis)
    sums = sums - y if node.get("exclusive") else sums
    return sym.flip(sums, axis) if node.get("reverse") else sums


def _is_infinite(node: Node, x: Value) -> Symbol:
    high = (x.symbol == math.inf) * node.get("detect_positive", 1)
    return sym.cast(high + (x.symbol == -math.inf) * node.get("detect_negative", 1), "bool")


RULES: dict[str, Rule] = {
    **dict.fromkeys(_UNARY, _unary),
    **dict.fromkeys(_FOLDED, _folded),
    **dict.fromkeys(_COMPARISONS, _compare),
    **dict.fromkeys(_REDUCTIONS, _reduce),
    "Mean": lambda node, *operands: _fold(node, "add", operands) / len(operands),
    "Pow": _power,
    "Mod": _mod,
    "Round": _round,
    "Where": _where,
    "Clip": _clip,
    "Cast": lambda node, x: sym.cast(x.symbol, node.dtype),
    "CastLike": lambda node, x, like: sym.cast(x.symbol, like.dtype),
    "IsNaN": lambda node, x: sym.cast(x.symbol != x.symbol, "bool"),
    "IsInf": _is_infinite,
    "Softplus": lambda node, x: sym.Activation(x.symbol, "softrelu"),
    "Mish": lambda node, x: x.symbol * sym.tanh(sym.Activation(x.symbol, "softrelu")),
    "LeakyRelu": lambda node, x: sym.LeakyReLU(x.symbol, slope=node.get("alpha", 0.01)),
    "Elu": lambda node, x: sym.LeakyReLU(x.symbol, act_type="elu", slope=node.get("alpha", 1)),
    "Selu": _selu,
    "Gelu": _gelu,
    "PRelu": _prelu,
    "HardSigmoid": lambda node, x: sym.hard_sigmoid(
        x.symbol, node.get("alpha", 0.2), node.get("beta", 0.5)
    ),
    "HardSwish": lambda node, x: x.symbol * sym.hard_sigmoid(x.symbol, 1 / 6, 0.5),
    "ArgMax": _arg_reduce,
    "ArgMin": _arg_reduce,
    "TopK": _top_k,
    "CumSum": _running_sum,
}

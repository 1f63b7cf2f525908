"""ONNX's elementwise arithmetic."""

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from ....symbol.register import compose
from ..._support import Unsupported
from .. import arrays
from ..elementwise import apply, bitwise, cast, clamp, equal, round_to_even, where, widened
from ..node import Node, Rule
from ..tensor import BOOL, FLOAT32, FLOAT64, INT64, Tensor, constant, is_float, like
from . import idioms

_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SAME_NAME = ("abs", "ceil", "floor", "exp", "log", "sqrt", "erf", "sign", "reciprocal", "not")
_UNARY = {
    **{name.capitalize(): name for name in (*_SAME_NAME, *_CIRCULAR, "log1p", "expm1")},
    **{f"A{name}": f"arc{name}" for name in _CIRCULAR},
    "Neg": "negative",
}
_FOLDED = {"Add": "add", "Sum": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide"}
_FOLDED |= {"Max": "maximum", "Min": "minimum", "And": "and", "Or": "or", "Xor": "xor"}
_FOLDED |= {"Equal": "equal", "Less": "less", "LessOrEqual": "less_equal"}
_MIRRORED = {"Greater": "less", "GreaterOrEqual": "less_equal"}


def _operands(node: Node) -> list[Any]:
    """Before opset 7, the second may start at a stated axis of the first."""
    node.ignore("broadcast", "consumed_inputs")
    first, *others = node.inputs
    if first and (axis := node.get("axis")) is not None and (second := others[0]):
        missing = first.rank - first.axis(axis) - second.rank
        return [first, arrays.reshape(second, [*second.shape, *[1] * missing])]
    return node.inputs


def _folded(node: Node, *_: Tensor) -> Tensor:
    operands = _operands(node)
    recognised = idioms.recognise(node.operator, *operands) if len(operands) == 2 else None
    return recognised or reduce(partial(apply, _FOLDED[node.operator]), operands)


def _power(node: Node, *_: Tensor) -> Tensor:
    base, exponent = _operands(node)
    if exponent.number in (2, 3) and exponent.rank <= base.rank:
        return (
            base * base
            if exponent.number == 2
            else cast(widened(base) * widened(base) * widened(base), base.dtype)
        )
    working = widened(base).dtype if is_float(base.dtype) else FLOAT64
    return cast(apply("power", cast(base, working), cast(exponent, working)), base.dtype)


def _mod(node: Node, a: Tensor, b: Tensor) -> Tensor:
    if not is_float(a.dtype):
        rest = apply("mod", a, b)
        has_wrong_sign = apply("xor", a < 0, b < 0) & apply("not", equal(rest, 0))
        return where(has_wrong_sign, rest - b, rest) if node.get("fmod") else rest
    if node.get("fmod"):
        size = apply("mod", apply("abs", a), apply("abs", b))
        rest = where(a < 0, apply("negative", size), size)
    else:
        rest = apply("mod", a, b)
    # MXNet's remainder of a division by zero is 0.
    return where(equal(b, 0), math.nan, rest)


def _clip(node: Node, x: Tensor, *bounds: Tensor | None) -> Tensor:
    low, high = (node.input(i) or node.get(name) for i, name in ((1, "min"), (2, "max")))
    numbers = [bound.number if isinstance(bound, Tensor) else bound for bound in (low, high)]
    if is_float(x.dtype) and x.known is None and None not in numbers:
        return idioms.layer("clip", x, a_min=min(numbers), a_max=numbers[1])
    y = x if low is None else apply("maximum", x, low)
    return y if high is None else apply("minimum", y, high)


def _cast(node: Node, x: Tensor, like: Tensor | None = None) -> Tensor:
    node.ignore("saturate", "round_mode")  # for 8-bit floats
    return cast(x, like.dtype if like else node.dtype("to", x.dtype))


def _is_infinite(node: Node, x: Tensor) -> Tensor:
    high = equal(x, math.inf) & bool(node.get("detect_positive"))
    return high | (equal(x, -math.inf) & bool(node.get("detect_negative")))


def _bit_shift(node: Node, x: Tensor, count: Tensor) -> Tensor:
    width = 8 * x.dtype.itemsize
    if x.dtype.kind != "u" and width == 64:
        raise Unsupported("shifts of int64 are not supported")
    wide = x.dtype if width == 64 else INT64
    powers = constant(np.left_shift(1, np.arange(width, dtype=wide), dtype=wide))
    steps = cast(count, INT64)
    y, factor = cast(x, wide), arrays.take(powers, clamp(steps, 0, width - 1), 0)
    is_right = node.require("direction", "RIGHT", "LEFT") == "RIGHT"
    shifted = (y - apply("mod", y, factor)) / factor if is_right else y * factor
    emptied = cast(y < 0, wide) * -1 if is_right and x.dtype.kind == "i" else 0
    return cast(where((steps < 0) | (steps >= width), emptied, shifted), x.dtype)


def _per_slice(node: Node, x: Tensor, setting: Tensor) -> Tensor:
    """A scale or a zero point: one for all, for each slice, or for each block of slices."""
    axis, block = node.get("axis", 1), node.get("block_size", 0)
    if block:
        return arrays.take(setting, arrays.arange(x.shape[axis]) / block, axis)
    return arrays.along(setting, axis, x.rank) if setting.shape not in ((), (1,)) else setting


def _quantize(node: Node, x: Tensor, scale: Tensor, zero: Tensor | None = None) -> Tensor:
    node.ignore("saturate")
    dtype = node.dtype("output_dtype", zero.dtype if zero else np.dtype(np.uint8))
    offset = zero.number if zero else 0
    if dtype in (np.int8, np.uint8) and None not in (scale.number, offset):
        # In this form, a product before it rounds its own result.
        settings = {"scale": scale.number, "zero_point": offset, "dtype": dtype.name}
        y = compose("_onnx_quantize", "quantize", cast(x, scale.dtype).symbol, **settings)
        return Tensor(y, dtype, x.shape)
    steps = cast(x, scale.dtype) / _per_slice(node, x, scale)
    steps = round_to_even(cast(steps, FLOAT32))
    if zero:
        steps = steps + cast(_per_slice(node, x, zero), FLOAT32)
    return cast(clamp(steps, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)), dtype)


def _dequantize(node: Node, x: Tensor, scale: Tensor, zero: Tensor | None = None) -> Tensor:
    if x.dtype.itemsize == 1 and x.rank > 1:
        x = like(x, x.symbol)  # a small weight stays 8-bit too, where it would be folded
    steps = cast(x, FLOAT32)
    if zero and (zero.known is None or zero.known.any()):
        steps = steps - cast(_per_slice(node, x, zero), FLOAT32)
    y = steps * cast(_per_slice(node, x, scale), FLOAT32)
    return cast(y, node.dtype("output_dtype", scale.dtype))


RULES: dict[str, Rule] = {
    **dict.fromkeys(_UNARY, lambda node, x: apply(_UNARY[node.operator], x)),
    **dict.fromkeys(_FOLDED, _folded),
    **dict.fromkeys(
        _MIRRORED, lambda node, *_: apply(_MIRRORED[node.operator], *_operands(node)[::-1])
    ),
    **dict.fromkeys(
        ("BitwiseAnd", "BitwiseOr", "BitwiseXor"),
        lambda node, a, b: bitwise(node.operator.removeprefix("Bitwise").lower(), a, b),
    ),
    "BitwiseNot": lambda node, x: bitwise("xor", x, cast(constant(-1, INT64), x.dtype)),
    "BitShift": _bit_shift,
    "Mean": lambda node, *parts: reduce(partial(apply, "add"), parts) / len(parts),
    "Pow": _power,
    "Mod": _mod,
    "Round": lambda node, x: round_to_even(x),
    "Where": lambda node, condition, a, b: where(cast(condition, BOOL), a, b),
    "Clip": _clip,
    "Cast": _cast,
    "CastLike": _cast,
    "IsNaN": lambda node, x: apply("not", equal(x, x)),
    "IsInf": _is_infinite,
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
}

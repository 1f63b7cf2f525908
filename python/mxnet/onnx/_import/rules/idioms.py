"""Layers that exporters spell out, recognised at their last node.

The steps before that have been translated, and are dropped unless something else reads them.
"""

import math
from collections.abc import Iterator
from typing import Any

from ....symbol.register import compose
from ..node import inputs_of
from ..sizes import is_fixed
from ..tensor import Tensor, is_float, like


def layer(operator: str, x: Tensor, *weights: Tensor, **settings: Any) -> Tensor:
    """One of MXNet's operators, whose result has the shape of x."""
    symbols = (weight.weight.symbol for weight in weights)
    return like(x, compose(operator, operator.lower(), x.symbol, *symbols, **settings))


def dense(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``weight`` has a row for each unit."""
    vectors = [bias.weight.symbol] if bias else []
    settings = {"num_hidden": weight.size(0), "no_bias": not bias, "flatten": False}
    y = compose("FullyConnected", "fullyconnected", x.symbol, weight.symbol, *vectors, **settings)
    return Tensor(y, x.dtype, [*x.shape[:-1], weight.shape[0]])


def either_order(operands: list[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
    if len(operands) == 2:
        yield operands[0], operands[1]
        yield operands[1], operands[0]


def _is_near(x: Tensor, number: float) -> bool:
    return x.rank <= 1 and x.number is not None and math.isclose(x.number, number, rel_tol=1e-7)


def _factors(x: Tensor, depth: int = 1) -> list[Tensor]:
    parts = inputs_of(x, "Mul") if depth else []
    return [factor for part in parts for factor in _factors(part, depth - 1)] or [x]


def _gelu(a: Tensor, b: Tensor) -> Tensor | None:
    """x * (erf(x / sqrt(2)) + 1) * 0.5, with the factors in any order."""
    for pair, third in either_order([a, b]):
        factors = [*_factors(pair), third]
        rest = [factor for factor in factors if not _is_near(factor, 0.5)]
        for x, total in either_order(rest if len(factors) == 3 else []):
            for curve, one in either_order(inputs_of(total, "Add")):
                scaled = (inputs_of(curve, "Erf") or [None])[0]
                dividend, root = inputs_of(scaled, "Div") or (None, one)
                if dividend is x and x.rank and _is_near(one, 1) and _is_near(root, math.sqrt(2)):
                    return layer("LeakyReLU", x, act_type="gelu")
    return None


def _mean_of(mean: Tensor | None) -> Tensor | None:
    """What it is the mean of, along the last axis."""
    x, *axes = inputs_of(mean, "ReduceMean") or [None]
    if not (mean and mean.source and x) or any(given.known is None for given in axes):
        return None
    is_last = mean.source.setting("axes", 1) in ([-1], [x.rank - 1])
    return x if is_last and mean.source.get("keepdims") else None


def _squared(square: Tensor | None) -> Tensor | None:
    base, exponent = inputs_of(square, "Pow") or inputs_of(square, "Mul") or (None, None)
    if inputs_of(square, "Mul"):
        return base if base is exponent else None
    return base if exponent and _is_near(exponent, 2) else None


def _layer_norm(scaled: Tensor, beta: Tensor) -> Tensor | None:
    """(x - mean) / sqrt(variance + epsilon) * gamma + beta"""
    for standard, gamma in either_order(inputs_of(scaled, "Mul")):
        centred, deviation = inputs_of(standard, "Div") or (None, None)
        x, mean = inputs_of(centred, "Sub") or (None, None)
        total = (inputs_of(deviation, "Sqrt") or [None])[0]
        if not (x and is_float(x.dtype) and _mean_of(mean) == x):
            continue
        for variance, epsilon in either_order(inputs_of(total, "Add")):
            is_spread = _squared(_mean_of(variance)) is centred and epsilon.number is not None
            if is_spread and epsilon.rank <= 1 and gamma.shape == beta.shape == x.shape[-1:]:
                return layer("LayerNorm", x, gamma, beta, eps=epsilon.number)
    return None


def _with_bias(product: Tensor, bias: Tensor) -> Tensor | None:
    x, weight = inputs_of(product, "MatMul") or (None, None)
    if not (x and weight and weight.as_transposed and x.rank > 1):
        return None
    fits = is_fixed(*bias.shape) and bias.shape == weight.shape[1:] and bias.dtype == x.dtype
    return dense(x, weight.as_transposed, bias) if fits else None


def recognise(operator: str, a: Tensor, b: Tensor) -> Tensor | None:
    if operator == "Mul":
        return _gelu(a, b)
    for pair in either_order([a, b] if operator == "Add" else []):
        if found := _with_bias(*pair) or _layer_norm(*pair):
            return found
    return None

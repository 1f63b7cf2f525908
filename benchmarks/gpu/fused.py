"""Elementwise expressions that mxrt should run as one kernel, each with its NumPy reference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import mxnet as mx
from benchmarks.common.timing import median_seconds
from mxnet import gluon, nd

CHANNELS = 256
TOLERANCES = {"float32": 1e-5, "float16": 2e-3}


@dataclass(frozen=True)
class Expression:
    title: str
    dtype: str
    # From `mx.sym` and the inputs.
    symbolic: Callable[..., Any]
    reference: Callable[..., np.ndarray]
    full_inputs: int
    per_channel_inputs: int = 0


EXPRESSIONS = [
    *(
        Expression(
            "`relu(a * b + c)`",
            dtype,
            lambda F, a, b, c: F.relu(a * b + c),
            lambda a, b, c: np.maximum(a * b + c, 0),
            full_inputs=3,
        )
        for dtype in ("float32", "float16")
    ),
    Expression(
        "`x * sigmoid(1.702 * x)`",
        "float16",
        lambda F, x: x * F.sigmoid(1.702 * x),
        lambda x: x / (1 + np.exp(-1.702 * x)),
        full_inputs=1,
    ),
    Expression(
        "per-channel scale and shift, residual and ReLU",
        "float16",
        lambda F, x, r, scale, shift: F.relu(F.broadcast_add(F.broadcast_mul(x, scale), shift) + r),
        lambda x, r, scale, shift: np.maximum(x * scale + shift + r, 0),
        full_inputs=2,
        per_channel_inputs=2,
    ),
]


def check(expression: Expression, inputs: list[nd.NDArray], output: nd.NDArray) -> None:
    def ends(array: nd.NDArray) -> np.ndarray:
        return np.array([array[0].asnumpy(), array[-1].asnumpy()], "float64")

    expected = expression.reference(*map(ends, inputs))
    allowed = TOLERANCES[expression.dtype] * np.abs(expected).max()
    np.testing.assert_allclose(ends(output), expected, 0, allowed, err_msg=expression.title)


def bytes_per_second(expression: Expression, count: int, calls: int, seconds: float) -> float:
    """Counts each input once and the output once: the least that any kernel could move."""
    rows = [count // CHANNELS] * expression.full_inputs + [1] * expression.per_channel_inputs
    inputs = [
        nd.random.normal(shape=(n, CHANNELS), ctx=mx.gpu(), dtype=expression.dtype) for n in rows
    ]
    block = gluon.nn.HybridLambda(expression.symbolic)
    block.hybridize()
    output = block(*inputs)
    check(expression, inputs, output)
    moved = sum(array.size for array in (*inputs, output)) * np.dtype(expression.dtype).itemsize
    return moved / median_seconds(lambda: block(*inputs), lambda _: nd.waitall(), calls, seconds)

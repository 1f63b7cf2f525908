"""Checking an operator's ONNX form at sizes of 1, which its samples cannot have.

The form is imported again and run beside the operator itself.
"""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ... import _core, autograd
from ... import symbol as sym
from ..._steps import Step, Steps
from ...base import MXNetError, _as_list
from ...context import cpu
from ...ndarray import CachedOp, array
from ...symbol.symbol import Symbol
from ...util import np_shape
from .._import.file import File
from .._import.model import Imported
from .._support import Unsupported
from .builder import Builder, Tensor, own_dtype

Emit = Callable[[Builder, list[Tensor]], list[Tensor]]
# A wrong size or count is off by far more, and half types by less.
_TOLERANCE = 0.02


def _run(symbol: Symbol, arrays: dict[str, Any], operator: CachedOp) -> list[Any]:
    with autograd.pause(), cpu():
        outputs = _as_list(operator(*(arrays[name] for name in symbol.list_inputs())))
        return [np.atleast_1d(y.astype("float64").asnumpy()) for y in outputs]


def _agree(actual: Any, expected: Any) -> bool:
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return actual.shape == expected.shape and np.allclose(
        actual, expected, 0, _TOLERANCE * scale, True
    )


def prove(
    steps: Steps, step: Step, opset: int, emit: Emit, inputs: list[Tensor], probes: Sequence[Any]
) -> None:
    """Each probe has a shape for each input."""
    g, names = Builder(opset), [f"x{index}" for index in range(len(inputs))]
    own = {
        g.unique(name): Tensor(name, x.dtype, x.shape)
        for name, x in zip(names, inputs, strict=True)
    }
    g.begin(step.name, own.values())
    results = {g.unique("y"): y for y in emit(g, list(own.values()))}
    model, weights = g.finish(own, results, {})
    model.graph.initializer.extend(weights.tensors())
    try:
        imported = Imported(File(step.name, model), {})
    except MXNetError as error:
        raise Unsupported("its form for dynamic sizes cannot be checked") from error
    constants = {name: values for part in imported.arrays() for name, values in part.items()}
    variables = [sym.var(name).handle for name in names]
    operator = _core.find_operator(step.operator)
    original = Symbol(_core.Symbol.compose(operator, step.name, step.texts, variables, {}, []))
    copy, random = CachedOp(imported.symbol), np.random.default_rng(0)

    def agrees(values: list[Any]) -> bool | None:
        """None if the operator refuses these values."""
        with np_shape(steps.numpy_shape):
            dtypes = (own_dtype(x.dtype) for x in inputs)
            arrays = dict(zip(names, map(array, values, repeat(cpu()), dtypes), strict=True))
            try:
                expected = _run(original, arrays, CachedOp(original))
            except MXNetError:
                return None
        try:
            actual = _run(imported.symbol, arrays | constants, copy)
        except MXNetError:
            return False
        return len(actual) == len(expected) and all(map(_agree, actual, expected))

    for shapes in probes:
        # Fractions are in range as indices and lengths. Class ids must be whole numbers instead.
        fractions = [random.uniform(0.1, 0.9, shape) for shape in shapes]
        if agrees(fractions) is False and not agrees([np.floor(x * 10) for x in fractions]):
            listed = ", ".join(map(str, shapes))
            raise Unsupported(f"it acts otherwise where a dynamic size is 1, as for {listed}")

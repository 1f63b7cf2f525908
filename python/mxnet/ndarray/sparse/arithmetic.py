"""Arithmetic whose result stays sparse where it can."""

from typing import Any

from .. import arithmetic, op
from ..ndarray import NDArray


def _binary(name: str, broadcasting: arithmetic.Binary) -> arithmetic.Binary:
    def function(lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, NDArray) and isinstance(rhs, NDArray) and lhs.shape == rhs.shape:
            return getattr(op, f"elemwise_{name}")(lhs, rhs)
        return broadcasting(lhs, rhs)

    function.__name__, function.__doc__ = broadcasting.__name__, broadcasting.__doc__
    return function


add = _binary("add", arithmetic.add)
subtract = _binary("sub", arithmetic.subtract)
multiply = _binary("mul", arithmetic.multiply)
divide = _binary("div", arithmetic.divide)

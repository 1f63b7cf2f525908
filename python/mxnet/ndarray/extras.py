"""The functions of ``mx.nd.contrib`` that are made of other operators.

Args:
    data: The array.
    true_classes: The classes whose expected counts are wanted.
    num_sampled: How many to draw.
    range_max: The number of classes.
    ctx: The device of the results.
"""

import math
from typing import Any

from .._docstrings import explain_functions
from .._sampling import zipfian
from ..context import Context, current_context
from .ndarray import NDArray
from .random import uniform

__all__ = [
    "backward_gradientmultiplier",
    "backward_quadratic",
    "isfinite",
    "isinf",
    "isnan",
    "rand_zipfian",
]


def isnan(data: NDArray) -> NDArray:
    """Return 1 where an element is NaN, and 0 elsewhere."""
    return data != data


def isinf(data: NDArray) -> NDArray:
    """Return 1 where an element is infinite, and 0 elsewhere."""
    return data.abs() == math.inf


def isfinite(data: NDArray) -> NDArray:
    """Return 1 where an element is neither infinite nor NaN, and 0 elsewhere."""
    return data - data == 0


def rand_zipfian(
    true_classes: NDArray, num_sampled: int, range_max: int, ctx: Context | None = None
) -> tuple[NDArray, NDArray, NDArray]:
    """Draw classes below ``range_max``, class c with a chance in proportion to log((c+2) / (c+1)).

    Return them, and how often each true and each drawn class is expected among so many draws.
    """
    ctx = ctx or current_context()
    return zipfian(uniform, true_classes.as_in_context(ctx), num_sampled, range_max, ctx=ctx)


def backward_gradientmultiplier(data: Any, scalar: float = 1) -> Any:
    """Return the gradient that ``gradientmultiplier`` passes to its input.

    Args:
        data: The gradient of its output, as an array or a symbol.
        scalar: Its factor.
    """
    return data * scalar


def backward_quadratic(gradient: Any, data: Any, a: float = 0, b: float = 0, c: float = 0) -> Any:
    """Return the gradient that ``quadratic`` passes to its input.

    Args:
        gradient: The gradient of its output, as an array or a symbol.
        data: Its input.
        a, b, c: Its coefficients.
    """
    return gradient * (2 * a * data + b)


explain_functions(globals())

"""Functions that summarize whole arrays, and do a little more than their operators.

Args:
    a, data: The array.
    *data: The arrays.
    init_output: If False, a 0 that ``out`` holds already stays.
    out: An array to write the result to.
    name: Accepted, and ignored.
    **kwargs: The operator's other arguments.
"""

from collections.abc import Callable
from typing import Any

from .._docstrings import explain_functions
from ..base import integer_types
from . import _internal, op
from .ndarray import NDArray

__all__ = ["all_finite", "histogram", "multi_all_finite"]


def histogram(a: NDArray, bins: Any = 10, range: tuple[float, float] | None = None) -> Any:
    """Return the count in each bin, and the edges.

    Args:
        bins: An array of edges, or the number of equal bins.
        range: The lowest and the highest edge. By default they span the data, and both results are
            float32.
    """
    if isinstance(bins, NDArray):
        return _internal._histogram(data=a, bins=bins)
    if not isinstance(bins, integer_types):
        raise ValueError(f"histogram: bins must be an int or an NDArray, not {type(bins).__name__}")
    if range is not None:
        return _internal._histogram(data=a, bin_cnt=bins, range=range)
    span = (float(op.min(a).asscalar()), float(op.max(a).asscalar()))
    return tuple(part.astype("float32") for part in histogram(a.astype("float64"), bins, span))


def _kept_in(
    out: NDArray | None, init_output: bool, test: Callable[..., NDArray], *data: Any, **kwargs: Any
) -> NDArray:
    if init_output or out is None:
        return test(*data, init_output=init_output, out=out, **kwargs)
    return op.elemwise_mul(out, test(*data, **kwargs), out=out)


def all_finite(
    data: NDArray, init_output: bool = True, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """Return 1 if every element is finite, else 0. Without ``init_output``, a 0 in out stays."""
    return _kept_in(out, init_output, op.all_finite, data)


def multi_all_finite(
    *data: NDArray, init_output: bool = True, out: NDArray | None = None, **kwargs: Any
) -> NDArray:
    """``all_finite`` over several arrays."""
    return _kept_in(out, init_output, op.multi_all_finite, *data, **kwargs)


explain_functions(globals())

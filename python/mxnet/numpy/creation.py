"""Functions that make ``mx.np`` arrays."""

from typing import Any

from .. import ndarray as nd
from ..context import Context
from .multiarray import with_numpy_rules


def _check_order(order: str) -> None:
    if order != "C":
        raise NotImplementedError(f"order must be 'C', not {order!r}")


@with_numpy_rules
def array(object: Any, dtype: Any = None, ctx: Context | None = None) -> Any:
    """Return a copy of an array or of nested lists, float32 unless it is an MXNet array."""
    return nd.array(object, ctx, dtype)


@with_numpy_rules
def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> Any:
    """Return an array whose contents are undefined."""
    _check_order(order)
    return nd.empty(shape, ctx, dtype)


@with_numpy_rules
def full(
    shape: Any, fill_value: float, dtype: Any = None, order: str = "C", ctx: Context | None = None
) -> Any:
    """Return an array filled with one number."""
    _check_order(order)
    return nd.full(shape, fill_value, ctx, dtype)


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> Any:
    """Return an array of zeros."""
    return full(shape, 0, dtype, order, ctx)


def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> Any:
    """Return an array of ones."""
    return full(shape, 1, dtype, order, ctx)


@with_numpy_rules
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Any:
    """Return the numbers from ``start`` up to ``stop``, or from 0 up to ``start``."""
    return nd.arange(start, stop, step, ctx=ctx, dtype=dtype)

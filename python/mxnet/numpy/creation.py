"""Functions that make arrays. The dtype is float32 unless they say otherwise.

Args:
    fill_value: The value of every element.
    prototype: The array whose shape, dtype and device are taken.
    subok: Accepted, and ignored.
    start, stop: The two ends.
    step: The distance between neighbours.
    num: How many numbers.
    endpoint: Whether ``stop`` is the last of them.
    retstep: Also return the distance between neighbours.
    base: The number that is raised to each power.
    axis: Only 0.
    N, n: The number of rows.
    M, m: The number of columns. By default that of the rows.
    obj: An array, or numbers in lists.
    copy: Copy even an array that needs no change.
    dimensions: The shape of the grid.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .. import ndarray as nd
from .._docstrings import explain_functions
from .._typing import Dims, DType
from ..context import Context
from . import _arguments
from ._dispatch import NUMBER, array, check_order, op

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray


def empty(
    shape: Any, dtype: DType | None = None, order: str = "C", ctx: Context | None = None
) -> ndarray:
    """Return an array whose contents are undefined."""
    check_order(order)
    return _core.as_numpy(nd.empty(shape, ctx, dtype))


def zeros(
    shape: Dims, dtype: DType | None = None, order: str = "C", ctx: Context | None = None
) -> ndarray:
    """Return an array of zeros."""
    check_order(order)
    return op.zeros(shape=shape, dtype=dtype, ctx=ctx)


def ones(
    shape: Dims, dtype: DType | None = None, order: str = "C", ctx: Context | None = None
) -> ndarray:
    """Return an array of ones."""
    check_order(order)
    return op.ones(shape=shape, dtype=dtype, ctx=ctx)


def full(
    shape: Dims,
    fill_value: ArrayLike,
    dtype: DType | None = None,
    order: str = "C",
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Return an array filled with a number, or with an array that broadcasts."""
    check_order(order)
    if not isinstance(fill_value, NUMBER):
        filling = fill_value if dtype is None else op.cast(fill_value, dtype=dtype)
        return op.broadcast_to(filling, shape=shape, out=out)
    if dtype is None and isinstance(fill_value, bool | np.bool_):
        dtype = "bool"
    return op.full(shape=shape, value=float(fill_value), dtype=dtype, ctx=ctx, out=out)


def full_like(
    a: ArrayLike,
    fill_value: float,
    dtype: DType | None = None,
    order: str = "C",
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> Any:
    """Return an array filled with a number, by default of the dtype and device of ``a``."""
    check_order(order)
    result = op.full_like(a, fill_value=float(fill_value), dtype=dtype, out=out)
    return result.as_in_context(ctx) if ctx and isinstance(result, nd.NDArray) else result


def zeros_like(
    a: ArrayLike,
    dtype: DType | None = None,
    order: str = "C",
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Return ``full_like`` with 0."""
    return full_like(a, 0, dtype, order, ctx, out)


def ones_like(
    a: ArrayLike,
    dtype: DType | None = None,
    order: str = "C",
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Return ``full_like`` with 1."""
    return full_like(a, 1, dtype, order, ctx, out)


def empty_like(
    prototype: Any, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None
) -> ndarray:
    """Return an array like another, whose contents are undefined."""
    if shape is None:
        return zeros_like(prototype, dtype, order)
    return empty(shape, dtype or prototype.dtype, order, prototype.context)


def arange(
    start: float,
    stop: float | None = None,
    step: float | None = 1,
    dtype: DType | None = None,
    ctx: Context | None = None,
) -> ndarray:
    """Return the numbers from ``start`` up to ``stop``, or from 0 up to ``start``."""
    if step == 0:
        raise ZeroDivisionError("step must not be 0")
    first, end = (0, start) if stop is None else (start, stop)
    return op.arange(start=float(first), stop=float(end), step=step, dtype=dtype, ctx=ctx)


def _check_ends(start: Any, stop: Any, axis: int) -> None:
    if axis != 0 or np.ndim(start) or np.ndim(stop):
        raise NotImplementedError("start and stop must be numbers, and axis 0")


def linspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DType | None = None,
    axis: int = 0,
    ctx: Context | None = None,
) -> Any:
    """Return evenly spaced numbers, and with ``retstep`` also their distance."""
    _check_ends(start, stop, axis)
    ends = {"start": float(start), "stop": float(stop), "endpoint": bool(endpoint)}
    result = op.linspace(num=num, dtype=dtype, ctx=ctx, **ends)
    gaps = num - bool(endpoint)
    return (result, (stop - start) / gaps if gaps > 0 else np.nan) if retstep else result


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DType | None = None,
    axis: int = 0,
    ctx: Context | None = None,
) -> ndarray:
    """Return ``base`` to the powers that ``linspace`` gives."""
    _check_ends(start, stop, axis)
    ends = {"start": float(start), "stop": float(stop), "endpoint": bool(endpoint)}
    return op.logspace(num=num, base=base, dtype=dtype, ctx=ctx, **ends)


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: DType | None = None, **kwargs: Any
) -> ndarray:
    """Return N rows and M columns, with ones on the k-th diagonal.

    Args:
        **kwargs: ``ctx``, the device of the result.
    """
    check_order(kwargs.pop("order", "C"))
    return op.eye(N=N, M=M, k=k, dtype=dtype, **kwargs)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: DType | None = None, ctx: Context | None = None
) -> ndarray:
    """Return N rows and M columns, with ones on and below the k-th diagonal."""
    return op.tri(N=N, M=M, k=k, dtype=dtype, ctx=ctx)


def tril_indices(n: int, k: int = 0, m: int | None = None, ctx: Context | None = None) -> Any:
    """Return the rows and the columns of a lower triangle."""
    return tuple(array(part, ctx=ctx) for part in np.tril_indices(n, k, m))


def triu_indices(n: int, k: int = 0, m: int | None = None, ctx: Context | None = None) -> Any:
    """Return the rows and the columns of an upper triangle."""
    return tuple(array(part, ctx=ctx) for part in np.triu_indices(n, k, m))


def asarray(
    obj: Any, dtype: DType | None = None, ctx: Context | None = None, copy: bool | None = None
) -> ndarray:
    """Like ``array``, but an array that needs no change is returned as it is."""
    if not isinstance(obj, nd.NDArray):
        return array(obj, dtype, ctx)
    return obj.as_np_ndarray().as_in_ctx(ctx or obj.ctx).astype(dtype or obj.dtype, copy=bool(copy))


def from_dlpack(x: ArrayLike) -> ndarray:
    """Return an array over the memory of another library's.

    Args:
        x: An object with ``__dlpack__``.
    """
    return nd.from_dlpack(x).as_np_ndarray()


def identity(n: int, dtype: DType | None = None, ctx: Context | None = None) -> ndarray:
    """Return the identity matrix."""
    if operator.index(n) < 0:
        raise ValueError(f"n must not be negative, but is {n}")
    return op.identity(shape=(n, n), dtype=dtype, ctx=ctx)


def indices(dimensions: Dims, dtype: DType = np.int32, ctx: Context | None = None) -> ndarray:
    """Return the coordinates of a grid, along a new first axis."""
    return op.indices(dimensions=dimensions, dtype=dtype, ctx=ctx)


def hanning(M: int, dtype: DType | None = None, ctx: Context | None = None) -> ndarray:
    """Return Hann's window of M points.

    Args:
        M: The number of points.
    """
    return op.hanning(M=M, dtype=dtype, ctx=ctx)


def hamming(M: int, dtype: DType | None = None, ctx: Context | None = None) -> ndarray:
    """Return Hamming's window of M points.

    Args:
        M: The number of points.
    """
    return op.hamming(M=M, dtype=dtype, ctx=ctx)


def blackman(M: int, dtype: DType | None = None, ctx: Context | None = None) -> ndarray:
    """Return Blackman's window of M points.

    Args:
        M: The number of points.
    """
    return op.blackman(M=M, dtype=dtype, ctx=ctx)


def genfromtxt(*args: Any, ctx: Context | None = None, **kwargs: Any) -> ndarray:
    """Read a table as ``numpy.genfromtxt`` does.

    Args:
        *args: For ``numpy.genfromtxt``.
        **kwargs: For ``numpy.genfromtxt``.
    """
    return array(np.genfromtxt(*args, **kwargs), ctx=ctx)


explain_functions(globals(), _arguments)

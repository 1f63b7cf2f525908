"""Functions that make arrays."""

from typing import Any

import numpy as np

from .. import _core
from .._dtypes import as_dtype, bfloat16
from ..context import Context, current_context
from . import _internal
from .ndarray import NDArray

__all__ = [
    "arange",
    "array",
    "empty",
    "eye",
    "full",
    "imdecode",
    "linspace",
    "onehot_encode",
    "ones",
    "zeros",
]

Shape = int | tuple[int, ...] | list[int]


def empty(
    shape: Shape, ctx: Context | None = None, dtype: Any = None, stype: str | None = None
) -> NDArray:
    """Return an array whose contents are undefined."""
    sizes = (shape,) if isinstance(shape, int | np.integer) else shape
    if stype not in (None, "default"):
        return _core.sparse_zeros(stype, sizes, dtype, ctx or current_context())
    return _core.empty(sizes, dtype, ctx or current_context())


def is_scipy_matrix(source: Any) -> bool:
    return hasattr(source, "tocsr")


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """Return a copy of an array or of nested lists.

    The dtype defaults to that of an NDArray, and to float32 for anything else, NumPy's arrays too.
    """
    if isinstance(source_array, NDArray):
        ctx = ctx or current_context()
        if dtype is None or as_dtype(dtype) == source_array.dtype:
            return source_array.copyto(ctx)
        return source_array.as_in_context(ctx).astype(dtype)
    if is_scipy_matrix(source_array):
        from . import sparse

        return sparse.array(source_array, ctx, dtype)
    if as_dtype(dtype) == bfloat16 and getattr(source_array, "dtype", None) != bfloat16:
        return array(source_array, ctx).astype(bfloat16)
    try:
        values = np.asarray(source_array, as_dtype(dtype), order="C")
    except (TypeError, ValueError) as error:
        raise TypeError(f"array needs numbers in a regular nesting of lists: {error}") from error
    result = empty(values.shape, ctx, values.dtype)
    _core.copy_from_numpy(result, values)
    return result


def zeros(
    shape: Shape,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """Return an array of zeros, float32 by default."""
    if stype not in (None, "default"):
        return empty(shape, ctx, dtype, stype)
    return _internal._zeros(shape=shape, ctx=ctx, dtype=dtype, **kwargs)


def ones(shape: Shape, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> NDArray:
    """Return an array of ones, float32 by default."""
    return _internal._ones(shape=shape, ctx=ctx, dtype=dtype, **kwargs)


def full(
    shape: Shape,
    val: float,
    ctx: Context | None = None,
    dtype: Any = np.float32,
    out: NDArray | None = None,
) -> NDArray:
    """Return an array filled with ``val``."""
    dtype = dtype if out is None else out.dtype
    return _internal._full(shape=shape, ctx=ctx, dtype=dtype, value=float(val), out=out)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = np.float32,
) -> NDArray:
    """Return the numbers from ``start`` up to ``stop``, or from 0 up to ``start``.

    Each appears ``repeat`` times. ``infer_range`` has a meaning only for Symbols.
    """
    return _internal._arange(start=start, stop=stop, step=step, repeat=repeat, ctx=ctx, dtype=dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = np.float32,
) -> NDArray:
    """Return ``num`` evenly spaced numbers, the last of them ``stop`` if ``endpoint`` is set."""
    return _internal._linspace(
        start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx, dtype=dtype
    )


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> NDArray:
    """Return N rows and M (by default N) columns, with ones on the k-th diagonal."""
    return _internal._eye(N=N, M=M, k=k, ctx=ctx, dtype=dtype, **kwargs)


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """Fill each row of ``out`` with zeros, and a 1 at its index."""
    return _internal._onehot_encode(indices, out, out=out)


def imdecode(
    str_img: bytes,
    clip_rect: Any = (0, 0, 0, 0),
    out: NDArray | None = None,
    index: int = 0,
    channels: int = 3,
    mean: NDArray | None = None,
) -> NDArray:
    """Return an image as float32 (1, channels, height, width), or put it in ``out[index]``.

    ``clip_rect`` is (left, top, right, bottom). ``mx.image.imdecode`` has replaced this.
    """
    left, top, right, bottom = clip_rect
    pixels = _core.decode_image(bytes(str_img), channels != 1, True)
    image = (
        pixels[top : bottom or None, left : right or None].transpose((2, 0, 1)).astype("float32")
    )
    image = image if mean is None else image - mean
    if out is None:
        return image.expand_dims(0)
    out[index] = image
    return out

"""Functions that make arrays.

Args:
    shape: The size of each axis.
    ctx: The device of the result, by default the current one.
    dtype: The type of the elements.
    stype: The storage type: "default", "csr" or "row_sparse".
    out: An array to write the result to.
    val: The value of every element.
    start, stop: The two ends.
    step: The distance between neighbours.
    repeat: How often each number appears.
    num: How many numbers.
    endpoint: Whether ``stop`` is the last of them.
    N, M: The numbers of rows and columns.
    k: Which diagonal: 0 is the main one, and positive ones are above it.
    indices: The column of the 1 in each row.
    **kwargs: The operator's other arguments, such as ``out`` or ``name``.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._docstrings import explain_functions
from .._dtypes import as_dtype, bfloat16
from .._typing import Dims, DType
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
    shape: Shape, ctx: Context | None = None, dtype: DType | None = None, stype: str | None = None
) -> NDArray:
    """Return an array whose contents are undefined."""
    sizes = (shape,) if isinstance(shape, int | np.integer) else shape
    if stype not in (None, "default"):
        return _core.sparse_zeros(stype, sizes, dtype, ctx or current_context())
    return _core.empty(sizes, dtype, ctx or current_context())


def is_scipy_matrix(source: Dims) -> bool:
    return hasattr(source, "tocsr")


def array(source_array: Any, ctx: Context | None = None, dtype: DType | None = None) -> NDArray:
    """Return a copy of an array or of nested lists.

    Args:
        source_array: An NDArray, a NumPy or SciPy array, or numbers in lists.
        dtype: The type of the elements. By default that of an NDArray, and float32 for anything
            else, NumPy's arrays too.

    Example:
        >>> x = mx.nd.array([[1, 2, 3]])
        >>> x.shape, x.dtype, x.context
        ((1, 3), <class 'numpy.float32'>, cpu(0))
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
    dtype: DType | None = None,
    stype: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """Return an array of zeros, float32 by default."""
    if stype not in (None, "default"):
        return empty(shape, ctx, dtype, stype)
    return _internal._zeros(shape=shape, ctx=ctx, dtype=dtype, **kwargs)


def ones(
    shape: Shape, ctx: Context | None = None, dtype: DType | None = None, **kwargs: Any
) -> NDArray:
    """Return an array of ones, float32 by default."""
    return _internal._ones(shape=shape, ctx=ctx, dtype=dtype, **kwargs)


def full(
    shape: Shape,
    val: float,
    ctx: Context | None = None,
    dtype: DType = np.float32,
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
    dtype: DType = np.float32,
) -> NDArray:
    """Return the numbers from ``start`` up to ``stop``, or from 0 up to ``start``.

    Args:
        infer_range: Let a graph infer ``stop``. It has no meaning for arrays.

    Example:
        >>> mx.nd.arange(1, 7, step=2).asnumpy()
        array([1., 3., 5.], dtype=float32)
    """
    return _internal._arange(start=start, stop=stop, step=step, repeat=repeat, ctx=ctx, dtype=dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: DType = np.float32,
) -> NDArray:
    """Return ``num`` evenly spaced numbers, the last of them ``stop`` if ``endpoint`` is set."""
    return _internal._linspace(
        start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx, dtype=dtype
    )


def eye(
    N: int,
    M: int = 0,
    k: int = 0,
    ctx: Context | None = None,
    dtype: DType | None = None,
    **kwargs: Any,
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
    """Return an image as float32 (1, channels, height, width). Prefer ``mx.image.imdecode``.

    Args:
        str_img: The bytes of an image file.
        clip_rect: The part to keep: (left, top, right, bottom).
        out, index: A batch, and the place in it to write to.
        channels: 1 for grey, or 3 for RGB.
        mean: An array to subtract.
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


explain_functions(globals())

"""Functions that make sparse arrays.

Args:
    source_array: What to copy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _core
from ..._docstrings import explain_functions
from ..._typing import DType
from ...context import Context, current_context
from .. import creation as dense
from ..ndarray import NDArray
from .arrays import BaseSparseNDArray


def zeros(
    stype: str,
    shape: int | tuple[int, ...] | list[int],
    ctx: Context | None = None,
    dtype: DType | None = None,
) -> Any:
    """Return an array that stores nothing."""
    return dense.zeros(shape, ctx, dtype, stype)


def empty(
    stype: str,
    shape: int | tuple[int, ...] | list[int],
    ctx: Context | None = None,
    dtype: DType | None = None,
) -> Any:
    """Return an array that stores nothing."""
    return dense.empty(shape, ctx, dtype, stype)


def _own_dtype(source: Any, dtype: Any) -> Any:
    return getattr(source, "dtype", np.float32) if dtype is None else dtype


def _from_parts(
    stype: str, data: Any, indices: Any, indptr: Any, shape: Any, ctx: Context | None, dtype: Any
) -> Any:
    values = dense.array(data, ctx, _own_dtype(data, dtype))
    places = dense.array(indices, Context("cpu"), np.int64)
    starts = None if indptr is None else dense.array(indptr, Context("cpu"), np.int64)
    if places.ndim != 1 or (starts is not None and starts.ndim != 1):
        raise ValueError("indices and indptr must have one axis")
    if shape is None:
        if not places.size:
            raise ValueError("with no indices, the shape must be given")
        extent = int(places.asnumpy().max()) + 1
        shape = (extent, *values.shape[1:]) if starts is None else (len(starts) - 1, extent)
    if not places.size and not values.size:
        return zeros(stype, shape, ctx, values.dtype)
    return _core.make_sparse(stype, shape, values, places, starts)


def _from_whole(stype: str, source: Any, shape: Any, ctx: Context | None, dtype: Any) -> Any:
    if isinstance(source, tuple):
        if not all(map(np.isscalar, source)):
            raise ValueError(
                f"a tuple of {len(source)} is neither a shape nor the parts of a {stype} array"
            )
        result = zeros(stype, source, ctx, dtype)
    elif isinstance(source, BaseSparseNDArray) or dense.is_scipy_matrix(source):
        result = array(source, ctx, dtype)
        if result.stype != stype:
            raise ValueError(f"the array is {result.stype}. Convert it with tostype('{stype}').")
    else:
        result = dense.array(source, ctx, _own_dtype(source, dtype)).tostype(stype)
    if shape is not None and tuple(shape) != result.shape:
        raise ValueError(f"shape is {tuple(shape)}, but the array has shape {result.shape}")
    return result


def csr_matrix(
    arg1: Any,
    shape: int | tuple[int, ...] | list[int] | None = None,
    ctx: Context | None = None,
    dtype: DType | None = None,
) -> Any:
    """Return a ``CSRNDArray``.

    Args:
        arg1: A matrix (dense, csr or SciPy's), a shape, ``(data, indices, indptr)``, or
            ``(data, (rows, columns))``.
        dtype: The type of the elements. By default that of the data, or float32.

    Example:
        >>> x = mx.nd.sparse.csr_matrix(([5, 7], [2, 0], [0, 1, 2]), shape=(2, 3))
        >>> x.asnumpy().tolist()
        [[0.0, 0.0, 5.0], [7.0, 0.0, 0.0]]
    """
    if isinstance(arg1, tuple) and len(arg1) == 3:
        data, indices, indptr = arg1
        return _from_parts("csr", data, indices, indptr, shape, ctx, dtype)
    if isinstance(arg1, tuple) and len(arg1) == 2 and isinstance(arg1[1], tuple):
        from scipy.sparse import coo_matrix

        data, rows, columns = map(np.asarray, (arg1[0], *arg1[1]))
        matrix = coo_matrix((data, (rows.astype(np.int64), columns.astype(np.int64))), shape=shape)
        return array(matrix, ctx, _own_dtype(arg1[0], dtype))
    return _from_whole("csr", arg1, shape, ctx, dtype)


def row_sparse_array(
    arg1: Any,
    shape: int | tuple[int, ...] | list[int] | None = None,
    ctx: Context | None = None,
    dtype: DType | None = None,
) -> Any:
    """Return a ``RowSparseNDArray``.

    Args:
        arg1: An array, a shape, or ``(data, indices)``.
        dtype: The type of the elements. By default that of the data, or float32.
    """
    if isinstance(arg1, tuple) and len(arg1) == 2 and not np.isscalar(arg1[0]):
        return _from_parts("row_sparse", arg1[0], arg1[1], None, shape, ctx, dtype)
    return _from_whole("row_sparse", arg1, shape, ctx, dtype)


def array(source_array: Any, ctx: Context | None = None, dtype: DType | None = None) -> Any:
    """Return a copy of a sparse array, or of one of SciPy's sparse matrices."""
    if isinstance(source_array, BaseSparseNDArray):
        converted: NDArray = source_array.astype(_own_dtype(source_array, dtype), copy=False)
        return converted.copyto(ctx or current_context())
    if not dense.is_scipy_matrix(source_array):
        raise ValueError(f"expected a sparse array, but got {type(source_array).__name__}")
    matrix = source_array.tocsr(copy=True)
    matrix.sum_duplicates()
    return _from_parts("csr", matrix.data, matrix.indices, matrix.indptr, matrix.shape, ctx, dtype)


explain_functions(globals(), dense)

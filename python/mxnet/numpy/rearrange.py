"""Functions that change shapes, and move or select elements. All return copies.

Args:
    newshape, new_shape: The sizes of the result.
    *arys: The arrays.
    *args: The arrays.
    source, destination: Where the axes are, and where they go.
    shift: How many places, or one number for each of several axes.
    reps: The number of copies along each axis.
    repeats: The number of copies.
    indices: The positions.
    val: A number, or an array of them.
    wrap: In a tall matrix, start again below the last column.
    max_work: Accepted, and ignored.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._docstrings import explain_functions
from .._typing import Dims
from ..symbol.base import SymbolBase
from . import _arguments
from ._dispatch import NUMBER, array, check_order, op
from .creation import full

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray


def shape(a: Any) -> tuple[int, ...]:
    """Return the size of each axis."""
    return a.shape if isinstance(a, _core.Array) else np.shape(a)


def copy(a: ArrayLike, out: NDArray | None = None) -> ndarray:
    """Return a copy."""
    return op.copy(a, out=out)


def reshape(a: ArrayLike, newshape: Dims, order: str = "C", out: NDArray | None = None) -> ndarray:
    """Return the elements in another shape, one of whose sizes may be -1."""
    return op.reshape(a, newshape=newshape, order=order, out=out)


def ravel(x: ArrayLike, order: str = "C") -> ndarray:
    """Return the elements as a vector."""
    check_order(order)
    return op.reshape(x, newshape=-1)


def resize(a: ArrayLike, new_shape: Dims) -> ndarray:
    """Fill a shape with the elements in order, repeated as often as it needs."""
    return op.resize(a, new_shape=new_shape)


def expand_dims(a: ArrayLike, axis: int) -> ndarray:
    """Insert an axis of size 1.

    Args:
        axis: Where the new axis goes.
    """
    return op.expand_dims(a, axis=axis)


def squeeze(a: ArrayLike, axis: Dims | None = None, out: NDArray | None = None) -> ndarray:
    """Remove axes of size 1.

    Args:
        axis: The axis or axes. By default all that qualify.
    """
    return op.squeeze(a, axis=axis, out=out)


def atleast_1d(*arys: Any) -> Any:
    """Give each array at least one axis."""
    return op.atleast_1d(*arys)


def atleast_2d(*arys: Any) -> Any:
    """Give each array at least two axes."""
    return op.atleast_2d(*arys)


def atleast_3d(*arys: Any) -> Any:
    """Give each array at least three axes."""
    return op.atleast_3d(*arys)


def transpose(a: ArrayLike, axes: Dims | None = None) -> ndarray:
    """Reorder the axes; by default, reverse them.

    Args:
        axes: The old position of each new axis.
    """
    return op.transpose(a, axes=axes)


def swapaxes(a: Any, axis1: int, axis2: int) -> ndarray:
    """Exchange two axes."""
    return op.swapaxes(a, dim1=axis1, dim2=axis2)


def moveaxis(a: ArrayLike, source: Dims, destination: Dims) -> ndarray:
    """Move some axes, and leave the others in order."""
    return op.moveaxis(a, source=source, destination=destination)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> ndarray:
    """Move one axis so that it lies before another.

    Args:
        a: The array.
        axis: The axis to move.
        start: The axis that then follows it; the rank moves it to the end.
    """
    return op.rollaxis(a, axis=axis, start=start)


def flip(m: ArrayLike, axis: Dims | None = None, out: NDArray | None = None) -> ndarray:
    """Reverse the order along some axes, or all.

    Args:
        axis: The axis or axes. By default all that qualify.
    """
    return op.flip(m, axis=axis, out=out)


def flipud(m: ArrayLike) -> ndarray:
    """Reverse the first axis."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> ndarray:
    """Reverse the second axis."""
    return flip(m, 1)


def roll(a: ArrayLike, shift: Dims, axis: Dims | None = None) -> ndarray:
    """Shift the elements. Those that leave at one end come in at the other."""
    return op.roll(a, shift=shift, axis=axis)


def rot90(m: ArrayLike, k: int = 1, axes: Dims = (0, 1)) -> ndarray:
    """Turn by quarters of a circle.

    Args:
        k: The number of quarters.
        axes: The turn is from the first of these towards the second.
    """
    return op.rot90(m, k=k, axes=axes)


def broadcast_to(array: ArrayLike, shape: Dims) -> ndarray:
    """Repeat an array to fill a shape, in which -2 keeps a size."""
    return full(shape, array) if isinstance(array, NUMBER) else op.broadcast_to(array, shape=shape)


def broadcast_arrays(*args: Any) -> list[Any]:
    """Broadcast arrays to one shape."""
    common = np.broadcast_shapes(*map(shape, args))
    return [broadcast_to(x, common) for x in args]


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> list[Any]:
    """Return the coordinates of the grid that some vectors span.

    Args:
        *xi: The vectors.
        copy: Accepted, and ignored.
        sparse: Leave the results to broadcast, instead of repeating their elements.
        indexing: "ij" for axes in the order of the vectors, or "xy" to exchange the first two.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [
        reshape(x, [-1 if axis == own else 1 for axis in range(len(xi))])
        for x, own in zip(xi, axes, strict=True)
    ]
    return grids if sparse else broadcast_arrays(*grids)


def tile(A: ArrayLike, reps: Dims) -> ndarray:
    """Repeat the whole array."""
    return op.tile(A, reps=reps)


def repeat(a: Any, repeats: Any, axis: int | None = None) -> ndarray:
    """Repeat each element, a number of times for all or for each."""
    if np.size(repeats) == 1:
        return op.repeat(a, repeats=int(np.asarray(repeats).item()), axis=axis)
    counts = np.asarray(repeats).astype(np.int64)
    return take(a, array(np.arange(len(counts)).repeat(counts), ctx=a.context), axis)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    mode: str = "raise",
    out: NDArray | None = None,
) -> ndarray:
    """Select along an axis, or from the flattened array.

    Args:
        mode: What to do with a position out of range: "raise", "clip" or "wrap".
    """
    if isinstance(indices, (*NUMBER, list, tuple)):
        indices = np.asarray(indices, np.int64)
    return op.take(ravel(a) if axis is None else a, indices, axis=axis, mode=mode, out=out)


def unravel_index(indices: ArrayLike, shape: Dims, order: str = "C") -> Any:
    """Return the coordinates of positions in a flattened array, as an array for each axis.

    Args:
        shape: That of the array before it was flattened.
    """
    check_order(order)
    if isinstance(indices, NUMBER):
        return np.unravel_index(int(indices), shape)
    rows = _core.find_operator("_unravel_index").numpy_function(indices, shape=shape)
    return rows if isinstance(rows, SymbolBase) else tuple(rows)


def diag(array: ArrayLike, k: int = 0) -> ndarray:
    """Return a diagonal of a matrix, or for a vector the matrix with that diagonal."""
    return op.diag(array, k=k)


def diagflat(array: ArrayLike, k: int = 0) -> ndarray:
    """Return the matrix that has all the elements on a diagonal."""
    return op.diagflat(array, k=k)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """Return a diagonal, as the last axis."""
    return op.diagonal(a, offset=offset, axis1=axis1, axis2=axis2)


def diag_indices_from(arr: ArrayLike) -> Any:
    """Return the coordinates of the main diagonal."""
    rows = op.diag_indices_from(arr)
    return rows if isinstance(rows, SymbolBase) else tuple(rows)


def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """Return a copy with zeros above a diagonal."""
    return op.tril(m, k=k)


def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """Return a copy with zeros below a diagonal."""
    return op.triu(m, k=k)


def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    """Write values along the main diagonal, in place. They repeat as needed."""
    chosen = np.zeros(a.shape, bool)
    np.fill_diagonal(chosen, True, wrap)
    places = np.nonzero(chosen)
    values = val if isinstance(val, NUMBER) else resize(array(val, a.dtype, a.ctx), len(places[0]))
    a[places] = values


permute_dims = transpose


def shares_memory(a: ArrayLike, b: ArrayLike, max_work: Any = None) -> Any:
    """Return whether two arrays overlap."""
    answer = op.share_memory(a, b)
    return bool(answer) if isinstance(answer, _core.Array) else answer


may_share_memory = shares_memory


explain_functions(globals(), _arguments)

"""Functions that reduce, count or order along axes.

Args:
    axis: The axis or axes to work along. None stands for the flattened array.
    initial: A number to start from.
    ddof, correction: What is taken off the count before dividing by it.
    weights: A weight for each element.
    returned: Also return the sum of the weights.
    q: One or more ranks.
    overwrite_input, kind, stable: Accepted, and ignored.
    interpolation: For a rank between two elements: "linear", "lower", "higher", "midpoint" or
        "nearest".
    order: Only None.
    descending: Put the largest first.
    return_index: Also return where each first occurs.
    return_inverse: Also return the positions that rebuild the array from them.
    return_counts: Also return how often each occurs.
    minlength: The least length of the result.
"""

from __future__ import annotations

from collections import namedtuple
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._docstrings import explain_functions
from .._typing import Dims, DType
from . import _arguments
from ._dispatch import NUMBER, TENSOR, op
from .rearrange import ravel

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray

_UniqueInverse = namedtuple("_UniqueInverse", "values inverse_indices")
_UniqueAll = namedtuple("_UniqueAll", "values indices inverse_indices counts")


def sum(
    a: ArrayLike,
    axis: Dims | None = None,
    dtype: DType | None = None,
    keepdims: bool | None = None,
    initial: float | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Add up the elements, in their own dtype by default, and booleans as int64."""
    return op.sum(a, axis=axis, dtype=dtype, keepdims=keepdims, initial=initial, out=out)


def prod(
    a: ArrayLike,
    axis: Dims | None = None,
    dtype: DType | None = None,
    out: NDArray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """Multiply the elements."""
    return op.prod(a, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


def mean(
    a: ArrayLike,
    axis: Dims | None = None,
    dtype: DType | None = None,
    out: NDArray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """Return the mean, which for integers is float32."""
    return op.mean(a, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


def max(
    a: ArrayLike, axis: Dims | None = None, keepdims: bool = False, out: NDArray | None = None
) -> ndarray:
    """Return the largest element."""
    return op.max(a, axis=axis, keepdims=keepdims, out=out)


def min(
    a: ArrayLike, axis: Dims | None = None, keepdims: bool = False, out: NDArray | None = None
) -> ndarray:
    """Return the smallest element."""
    return op.min(a, axis=axis, keepdims=keepdims, out=out)


def all(
    a: ArrayLike, axis: Dims | None = None, keepdims: bool = False, out: NDArray | None = None
) -> ndarray:
    """Return whether no element is zero."""
    return op.all(a, axis=axis, keepdims=keepdims, out=out)


def any(
    a: ArrayLike, axis: Dims | None = None, keepdims: bool = False, out: NDArray | None = None
) -> ndarray:
    """Return whether some element is not zero."""
    return op.any(a, axis=axis, keepdims=keepdims, out=out)


amax, amin, product, sometrue = max, min, prod, any


def var(
    a: ArrayLike,
    axis: Dims | None = None,
    dtype: DType | None = None,
    out: NDArray | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    correction: int = 0,
) -> ndarray:
    """Return the variance, with ``ddof``, or by its other name ``correction``, off the count."""
    return op.var(a, axis=axis, dtype=dtype, ddof=ddof or correction, keepdims=keepdims, out=out)


def std(
    a: ArrayLike,
    axis: Dims | None = None,
    dtype: DType | None = None,
    out: NDArray | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    correction: int = 0,
) -> ndarray:
    """Return the square root of ``var``."""
    return op.std(a, axis=axis, dtype=dtype, ddof=ddof or correction, keepdims=keepdims, out=out)


def average(
    a: ArrayLike,
    axis: Dims | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    out: NDArray | None = None,
) -> Any:
    """Return the weighted mean, and with ``returned`` also the sum of the weights."""
    weighted = weights is not None
    return op.average(a, weights, axis=axis, returned=returned, weighted=weighted, out=out)


def argmax(
    a: ArrayLike, axis: int | None = None, out: NDArray | None = None, keepdims: bool | None = None
) -> ndarray:
    """Return the position of the first largest element."""
    return op.argmax(a, axis=axis, keepdims=keepdims, out=out)


def argmin(
    a: ArrayLike, axis: int | None = None, out: NDArray | None = None, keepdims: bool | None = None
) -> ndarray:
    """Return the position of the first smallest element."""
    return op.argmin(a, axis=axis, keepdims=keepdims, out=out)


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DType | None = None, out: NDArray | None = None
) -> ndarray:
    """Return the running sums."""
    return op.cumsum(a, axis=axis, dtype=dtype, out=out)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Dims | None = None,
    out: NDArray | None = None,
    overwrite_input: bool | None = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """Return the values below which ``q`` percent of the elements lie."""
    tensor, number = (None, float(q)) if isinstance(q, NUMBER) else (q, None)
    return op.percentile(
        a,
        tensor,
        axis=axis,
        interpolation=interpolation,
        keepdims=keepdims,
        q_scalar=number,
        out=out,
    )


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Dims | None = None,
    out: NDArray | None = None,
    overwrite_input: bool | None = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """Like ``percentile``, with ``q`` from 0 to 1."""
    shares: Any = q if isinstance(q, TENSOR + NUMBER) else np.asarray(q)
    return percentile(a, shares * 100, axis, out, None, interpolation, keepdims)


def median(
    a: ArrayLike,
    axis: Dims | None = None,
    out: NDArray | None = None,
    overwrite_input: bool | None = None,
    keepdims: bool = False,
) -> ndarray:
    """Return the middle value, or the mean of the two."""
    return percentile(a, 50, axis, out, keepdims=keepdims)


def _to_sort(a: Any, axis: int | None, order: Any) -> tuple[Any, int]:
    if order is not None:
        raise NotImplementedError("arrays have no fields, so order must be None")
    return (ravel(a), 0) if axis is None else (a, axis)


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> ndarray:
    """Return a sorted copy."""
    data, along = _to_sort(a, axis, order)
    return op.sort(data, axis=along, is_ascend=not descending)


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> ndarray:
    """Return the positions that sort the array. It is stable, whatever ``kind`` is."""
    data, along = _to_sort(a, axis, order)
    return op.argsort(data, axis=along, is_ascend=not descending, dtype="int64")


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """Return the distinct elements in order, and what else is asked for."""
    wanted = {"return_index": return_index, "return_inverse": return_inverse}
    results = op.unique(ar, return_counts=return_counts, axis=axis, **wanted)
    return tuple(results) if isinstance(results, list) else results


def unique_values(x: ArrayLike) -> ndarray:
    """Return the distinct elements in order."""
    return unique(x)


def unique_inverse(x: Any) -> Any:
    """Return the distinct ``values``, and the ``inverse_indices`` that give ``x`` from those."""
    values, inverse = unique(x, return_inverse=True)
    return _UniqueInverse(values, inverse.reshape(x.shape))


def unique_all(x: Any) -> Any:
    """Like ``unique_inverse``, with each value's first place and its count."""
    values, first, inverse, counts = unique(x, True, True, True)
    return _UniqueAll(values, first, inverse.reshape(x.shape), counts)


def bincount(x: ArrayLike, weights: ArrayLike | None = None, minlength: int = 0) -> ndarray:
    """Count each whole number, or add up its weights."""
    if minlength < 0:
        raise ValueError(f"minlength must not be negative, but is {minlength}")
    return op.bincount(x, weights, minlength=minlength, has_weights=weights is not None)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Any = None,
    normed: bool | None = None,
    weights: ArrayLike | None = None,
    density: bool | None = None,
) -> Any:
    """Return the counts and the edges of the bins, which are given or evenly spaced.

    Args:
        bins: The number of bins, or an array of their edges.
        range: The lowest and the highest edge.
        normed, weights, density: Only None.
    """
    if normed or density or weights is not None or isinstance(bins, str):
        raise NotImplementedError("histogram only counts, in a number of bins or between edges")
    if not isinstance(bins, NUMBER):
        return op.histogram(a, bins)
    if range is None and not isinstance(a, _core.Array):
        raise NotImplementedError("the histogram of a symbol needs a range")
    low, high = range or (min(a).item(), max(a).item())
    return op.histogram(a, bin_cnt=bins, range=(low, high))


explain_functions(globals(), _arguments)

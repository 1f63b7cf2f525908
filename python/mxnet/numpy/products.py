"""Sums of products.

Args:
    axes: Two lists of axes, one for each array; or a number of axes.
    subscripts: The labels of the axes, as in "ij,jk->ik".
    *operands: The arrays.
    optimize: Accepted, and ignored.
    axisa, axisb, axisc: The axis of the vectors in ``a``, in ``b`` and in the result.
    axis: One axis in place of all three.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._docstrings import explain_functions
from . import _arguments
from ._dispatch import NUMBER, op
from .rearrange import ravel

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray


def dot(a: ArrayLike, b: ArrayLike, out: NDArray | None = None) -> ndarray:
    """Sum products over the last axis of ``a``, and the last but one of ``b`` or its only one."""
    return op.dot(a, b, out=out)


def matmul(a: ArrayLike, b: ArrayLike, out: NDArray | None = None) -> ndarray:
    """Return the matrix product. Leading axes broadcast."""
    return op.matmul(a, b, out=out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """Sum products over two lists of axes, or over so many where ``a`` and ``b`` meet."""
    if isinstance(axes, NUMBER):
        return op.tensordot_int_axes(a, b, axes=axes)
    of_a, of_b = axes
    return op.tensordot(a, b, a_axes_summed=of_a, b_axes_summed=of_b)


def inner(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Sum products over the last axis of each."""
    if getattr(a, "ndim", 1) == 0 or getattr(b, "ndim", 1) == 0:
        return dot(a, b)
    return tensordot(a, b, (-1, -1))


def outer(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the product of each element of ``a`` with each of ``b``, as a matrix."""
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the dot product of the flattened arrays."""
    return dot(ravel(a), ravel(b))


def einsum(
    subscripts: str, *operands: Any, out: NDArray | None = None, optimize: Any = False
) -> ndarray:
    """Sum products over labelled axes, a pair of operands at a time, whatever ``optimize`` is."""
    return op.einsum(*operands, subscripts=subscripts, out=out)


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, out: NDArray | None = None
) -> ndarray:
    """Return the sum of a diagonal."""
    return op.trace(a, offset=offset, axis1=axis1, axis2=axis2, out=out)


def kron(a: Any, b: Any) -> Any:
    """Return the Kronecker product."""
    return op.kron(a, b)


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> ndarray:
    """Return the cross products of vectors of 3 elements, or of 2 whose third is 0."""
    if axis is not None:
        axisa = axisb = axisc = axis
    return op.cross(a, b, axisa=axisa, axisb=axisb, axisc=axisc)


explain_functions(globals(), _arguments)

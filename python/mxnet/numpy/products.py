"""Sums of products."""

from typing import Any

from ._dispatch import NUMBER, op
from .rearrange import ravel


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """Sum products over the last axis of ``a``, and the last but one of ``b`` or its only one."""
    return op.dot(a, b, out=out)


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """Return the matrix product. Leading axes broadcast."""
    return op.matmul(a, b, out=out)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """Sum products over two lists of axes, or over so many where ``a`` and ``b`` meet."""
    if isinstance(axes, NUMBER):
        return op.tensordot_int_axes(a, b, axes=axes)
    of_a, of_b = axes
    return op.tensordot(a, b, a_axes_summed=of_a, b_axes_summed=of_b)


def inner(a: Any, b: Any) -> Any:
    """Sum products over the last axis of each."""
    if getattr(a, "ndim", 1) == 0 or getattr(b, "ndim", 1) == 0:
        return dot(a, b)
    return tensordot(a, b, (-1, -1))


def outer(a: Any, b: Any) -> Any:
    """Return the product of each element of ``a`` with each of ``b``, as a matrix."""
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: Any, b: Any) -> Any:
    """Return the dot product of the flattened arrays."""
    return dot(ravel(a), ravel(b))


def einsum(subscripts: str, *operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """Sum products over labelled axes, a pair of operands at a time, whatever ``optimize`` is."""
    return op.einsum(*operands, subscripts=subscripts, out=out)


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> Any:
    """Return the sum of a diagonal."""
    return op.trace(a, offset=offset, axis1=axis1, axis2=axis2, out=out)

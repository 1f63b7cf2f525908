"""Linear algebra on the last two axes. Factorizations run in float64, on the host.

Args:
    a: A matrix, or a batch of them on the last two axes.
    ord: The order of the norm, as in NumPy.
    axis: The axis or axes that hold one vector or matrix.
    upper: Use the upper triangle.
    UPLO: Read the lower triangle, "L", or the upper, "U".
    rcond: The share of the largest singular value up to which one counts as 0.
    hermitian: Whether the matrix is known to be symmetric.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._docstrings import explain_functions
from .._typing import Dims
from . import _arguments, products
from ._dispatch import NUMBER, op
from ._host import run_in_numpy
from .fallback_linalg import *  # noqa: F403
from .products import outer, tensordot  # noqa: F401

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from .multiarray import ndarray

# As 1.9.1 saves the kind of norm.
_FLAGS = {None: -2, "fro": 1, "nuc": 2}


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> ndarray:
    """Return a norm of vectors or of matrices, with NumPy's orders, "inf" and "-inf"."""
    if ord in _FLAGS:
        flag = 1 if ord is None and axis is not None else _FLAGS[ord]
        return op.norm(x, ord=2, axis=axis, keepdims=keepdims, flag=flag)
    return op.norm(x, ord=float(ord), axis=axis, keepdims=keepdims, flag=-1)


def vector_norm(
    x: Any, ord: float | str | None = None, axis: Any = None, keepdims: bool = False
) -> ndarray:
    """Return a norm of the vectors that some axes, by default all, hold together."""
    if isinstance(axis, NUMBER):
        return norm(x, ord, axis, keepdims)
    axes = tuple(range(x.ndim)) if axis is None else tuple(a % x.ndim for a in axis)
    joined = op.moveaxis(x, source=axes, destination=tuple(range(len(axes))))
    result = norm(joined.reshape(-1, *joined.shape[len(axes) :]), ord, 0)
    return (
        result.reshape([1 if a in axes else n for a, n in enumerate(x.shape)])
        if keepdims
        else result
    )


def matrix_norm(
    x: ArrayLike, ord: float | str = "fro", axis: Dims = (-2, -1), keepdims: bool = False
) -> ndarray:
    """Return a norm of each matrix."""
    return norm(x, ord, axis, keepdims)


def matrix_transpose(a: Any) -> Any:
    """Exchange the last two axes."""
    return a.mT


def diagonal(a: ArrayLike, offset: int = 0) -> ndarray:
    """Return a diagonal of each matrix."""
    return op.diagonal(a, offset=offset, axis1=-2, axis2=-1)


def trace(a: ArrayLike, offset: int = 0) -> ndarray:
    """Return the sum of ``diagonal``."""
    return op.trace(a, offset=offset, axis1=-2, axis2=-1)


def vecdot(a: Any, b: Any, axis: int | None = None) -> ndarray:
    """Return the dot products along an axis, or with None that of all elements.

    Args:
        a, b: The vectors.
    """
    return (a * b).sum(axis)


def cross(a: ArrayLike, b: ArrayLike, axis: int = -1) -> ndarray:
    """Return the cross products along an axis.

    Args:
        a, b: The vectors.
    """
    return products.cross(a, b, axis=axis)


def svdvals(a: ArrayLike) -> ndarray:
    """Return the singular values."""
    return svd(a)[1]


def cholesky(a: ArrayLike, upper: bool = False) -> ndarray:
    """Return the lower triangular l for which a = l l^T, or with ``upper`` its transpose."""
    return op.cholesky(a).mT if upper else op.cholesky(a)


def inv(a: ArrayLike) -> ndarray:
    """Return the inverse."""
    return op.inv(a)


def pinv(a: ArrayLike, rcond: ArrayLike = 1e-15, hermitian: bool = False) -> ndarray:
    """Return the pseudo-inverse. Singular values up to ``rcond`` of the largest count as 0."""
    return op.pinv_scalar_rcond(a, rcond=rcond) if isinstance(rcond, NUMBER) else op.pinv(a, rcond)


def det(a: ArrayLike) -> ndarray:
    """Return the determinant."""
    return op.det(a)


def slogdet(a: ArrayLike) -> tuple[Any, ...]:
    """Return the sign of the determinant, and the logarithm of its magnitude."""
    return tuple(op.slogdet(a))


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the x of a x = b.

    Args:
        b: The right-hand sides.
    """
    return op.solve(a, b)


def svd(a: ArrayLike) -> tuple[Any, ...]:
    """Return u, s and v for which a = u diag(s) v, like NumPy's without ``full_matrices``."""
    return tuple(op.svd(a))


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Return q, with orthonormal columns, and the upper triangular r, for which a = q r.

    Args:
        a: The matrices.
        mode: Any other than "reduced" is NumPy's, which computes it on copies.
    """
    return tuple(op.qr(a)) if mode == "reduced" else run_in_numpy(np.linalg.qr, (a, mode), {})


def matrix_rank(M: ArrayLike, tol: Any = None, hermitian: bool = False) -> Any:
    """Count the singular values that exceed a tolerance.

    Args:
        M: The matrices.
        tol: The tolerance; by default, the size of rounding errors.
        hermitian: Accepted, and ignored.
    """
    M = op.atleast_2d(M)
    if tol is None:
        return op.matrix_rank_none_tol(M)
    if isinstance(tol, NUMBER):
        tol = op.full_like(op.sum(M), fill_value=tol, dtype="float64")
    return op.matrix_rank(M, tol)


def eig(a: ArrayLike) -> tuple[Any, ...]:
    """Return the eigenvalues, which must be real, and the eigenvectors as columns."""
    return tuple(op.eig(a))


def eigvals(a: ArrayLike) -> ndarray:
    """Return the eigenvalues, which must be real."""
    return op.eigvals(a)


def eigh(a: ArrayLike, UPLO: str = "L", *, upper: bool = False) -> tuple[Any, ...]:
    """Like ``eig`` for a symmetric matrix, of which it reads one triangle. The values rise."""
    return tuple(op.eigh(a, UPLO="U" if upper else UPLO))


def eigvalsh(a: ArrayLike, UPLO: str = "L", *, upper: bool = False) -> ndarray:
    """Return the eigenvalues of ``eigh``."""
    return op.eigvalsh(a, UPLO="U" if upper else UPLO)


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """Return the inverse for ``tensordot`` over ``ind`` axes.

    Args:
        a: The array.
        ind: The number of leading axes that stand for the rows.
    """
    return op.tensorinv(a, ind=ind)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Dims | None = None) -> ndarray:
    """Return the x of tensordot(a, x) = b, after moving ``axes`` of ``a`` to the end.

    Args:
        a, b: The coefficients, and the right-hand side.
        axes: The axes of ``a`` to move.
    """
    return op.tensorsolve(a, b, a_axes=axes)


explain_functions(globals(), _arguments)

"""Linear algebra on the last two axes. Factorizations run in float64, on the host."""

from typing import Any

from ._dispatch import NUMBER, op
from .fallback_linalg import *  # noqa: F403

# As 1.9.1 saves the kind of norm.
_FLAGS = {None: -2, "fro": 1, "nuc": 2}


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """Return a norm of vectors or of matrices, with NumPy's orders, "inf" and "-inf"."""
    if ord in _FLAGS:
        flag = 1 if ord is None and axis is not None else _FLAGS[ord]
        return op.norm(x, ord=2, axis=axis, keepdims=keepdims, flag=flag)
    return op.norm(x, ord=float(ord), axis=axis, keepdims=keepdims, flag=-1)


def cholesky(a: Any) -> Any:
    """Return the lower triangular l for which a = l l^T."""
    return op.cholesky(a)


def inv(a: Any) -> Any:
    """Return the inverse."""
    return op.inv(a)


def pinv(a: Any, rcond: Any = 1e-15, hermitian: bool = False) -> Any:
    """Return the pseudo-inverse. Singular values up to ``rcond`` of the largest count as 0."""
    return op.pinv_scalar_rcond(a, rcond=rcond) if isinstance(rcond, NUMBER) else op.pinv(a, rcond)


def det(a: Any) -> Any:
    """Return the determinant."""
    return op.det(a)


def slogdet(a: Any) -> tuple[Any, ...]:
    """Return the sign of the determinant, and the logarithm of its magnitude."""
    return tuple(op.slogdet(a))


def solve(a: Any, b: Any) -> Any:
    """Return the x of a x = b."""
    return op.solve(a, b)


def svd(a: Any) -> tuple[Any, ...]:
    """Return u, s and v for which a = u diag(s) v, like NumPy's without ``full_matrices``."""
    return tuple(op.svd(a))


def eig(a: Any) -> tuple[Any, ...]:
    """Return the eigenvalues, which must be real, and the eigenvectors as columns."""
    return tuple(op.eig(a))


def eigvals(a: Any) -> Any:
    """Return the eigenvalues, which must be real."""
    return op.eigvals(a)


def eigh(a: Any, UPLO: str = "L") -> tuple[Any, ...]:
    """Like ``eig`` for a symmetric matrix, of which it reads one triangle. The values rise."""
    return tuple(op.eigh(a, UPLO=UPLO))


def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    """Return the eigenvalues of ``eigh``."""
    return op.eigvalsh(a, UPLO=UPLO)


def tensorinv(a: Any, ind: int = 2) -> Any:
    """Return the inverse for ``tensordot`` over ``ind`` axes."""
    return op.tensorinv(a, ind=ind)


def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    """Return the x of tensordot(a, x) = b, after moving ``axes`` of ``a`` to the end."""
    return op.tensorsolve(a, b, a_axes=axes)

"""Random arrays. A parameter is a number or an array, and those broadcast to ``size``.

Args:
    size: The shape of the result. By default that of the parameters, which broadcast.
    *size: The shape of the result.
    low, high: The bounds.
    loc: The centre.
    scale: The spread.
    a, shape: The shape parameter.
    df, dfnum, dfden: The degrees of freedom.
    **kwargs: ``ctx``, the device of the result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._docstrings import explain_functions
from .._typing import Dims, DType
from ..context import Context
from ..random import seed as seed
from . import _arguments
from ._dispatch import NUMBER, TENSOR, op
from .rearrange import take

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray


def _draw(operator: Callable[..., Any], parameters: dict[str, Any], **settings: Any) -> Any:
    numbers = {name: float(p) for name, p in parameters.items() if isinstance(p, NUMBER)}
    tensors = [p for name, p in parameters.items() if name not in numbers]
    if (out := settings.get("out")) is not None:
        settings |= {"size": out.shape, "dtype": out.dtype}
    if tensors:
        settings.pop("ctx", None)
    return operator(*tensors, **numbers, **settings)


def uniform(
    low: ArrayLike = 0.0,
    high: ArrayLike = 1.0,
    size: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from [low, high)."""
    return _draw(op.uniform, {"low": low, "high": high}, size=size, dtype=dtype, ctx=ctx, out=out)


def normal(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    size: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from a normal distribution."""
    return _draw(op.normal, {"loc": loc, "scale": scale}, size=size, dtype=dtype, ctx=ctx, out=out)


def rand(*size: int, **kwargs: Any) -> ndarray:
    """Draw from [0, 1)."""
    return uniform(size=size, **kwargs)


def randn(*size: int, **kwargs: Any) -> ndarray:
    """Draw from the standard normal distribution."""
    return normal(size=size, **kwargs)


def lognormal(
    mean: ArrayLike = 0.0,
    sigma: ArrayLike = 1.0,
    size: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw numbers whose logarithm is normal.

    Args:
        mean, sigma: The mean and the deviation of the logarithm.
    """
    return op.exp(normal(mean, sigma, size, dtype, ctx), out=out)


def gamma(
    shape: ArrayLike,
    scale: ArrayLike = 1.0,
    size: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from a gamma distribution."""
    parameters = {"shape": shape, "scale": scale}
    return _draw(op.gamma, parameters, size=size, dtype=dtype, ctx=ctx, out=out)


def chisquare(
    df: Any, size: Any = None, dtype: DType | None = None, ctx: Context | None = None
) -> ndarray:
    """Draw from the chi-squared distribution with ``df`` degrees of freedom."""
    return gamma(df / 2, 2, size, dtype, ctx)


def beta(
    a: Any, b: Any, size: Any = None, dtype: DType | None = None, ctx: Context | None = None
) -> ndarray:
    """Draw from a beta distribution.

    Args:
        a, b: The two shape parameters.
    """
    x, y = (gamma(own + 0 * other, 1, size, "float64", ctx) for own, other in ((a, b), (b, a)))
    return (x / (x + y)).astype(dtype or "float32")


def f(dfnum: Any, dfden: Any, size: Any = None, ctx: Context | None = None) -> ndarray:
    """Draw from Fisher's distribution."""
    x, y = (
        chisquare(own + 0 * other, size, None, ctx) / own
        for own, other in ((dfnum, dfden), (dfden, dfnum))
    )
    return x / y


def laplace(
    loc: Any = 0.0,
    scale: Any = 1.0,
    size: Any = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from a Laplace distribution."""
    return _draw(op.laplace, {"loc": loc, "scale": scale}, size=size, dtype=dtype, ctx=ctx, out=out)


def gumbel(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    size: Dims | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from a Gumbel distribution."""
    return _draw(op.gumbel, {"loc": loc, "scale": scale}, size=size, ctx=ctx, out=out)


def logistic(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    size: Dims | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from a logistic distribution."""
    return _draw(op.logistic, {"loc": loc, "scale": scale}, size=size, ctx=ctx, out=out)


def exponential(
    scale: ArrayLike = 1.0,
    size: Dims | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from the exponential distribution whose mean is ``scale``."""
    return _draw(op.exponential, {"scale": scale}, size=size, ctx=ctx, out=out)


def rayleigh(
    scale: ArrayLike = 1.0,
    size: Dims | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw from a Rayleigh distribution."""
    return _draw(op.rayleigh, {"scale": scale}, size=size, ctx=ctx, out=out)


def weibull(
    a: ArrayLike, size: Dims | None = None, ctx: Context | None = None, out: NDArray | None = None
) -> ndarray:
    """Draw from a Weibull distribution."""
    return _draw(op.weibull, {"a": a}, size=size, ctx=ctx, out=out)


def pareto(
    a: ArrayLike, size: Dims | None = None, ctx: Context | None = None, out: NDArray | None = None
) -> ndarray:
    """Draw from a Pareto distribution that starts at 0."""
    return _draw(op.pareto, {"a": a}, size=size, ctx=ctx, out=out)


def power(
    a: ArrayLike, size: Dims | None = None, ctx: Context | None = None, out: NDArray | None = None
) -> ndarray:
    """Draw from [0, 1], with a density in proportion to x^(a - 1)."""
    return _draw(op.powerd, {"a": a}, size=size, ctx=ctx, out=out)


def multivariate_normal(
    mean: ArrayLike,
    cov: ArrayLike,
    size: Dims | None = None,
    check_valid: Any = None,
    tol: Any = None,
) -> ndarray:
    """Draw vectors from a normal distribution.

    Args:
        mean: The mean vector.
        cov: The covariance matrix, which must be positive definite.
        size: The leading axes of the result.
        check_valid, tol: Accepted, and ignored.
    """
    factor = op.cholesky(op.cast(cov, dtype="float64"))
    spread = op.add(
        op.full_like(mean, fill_value=0), op.full_like(op.sum(cov, axis=-1), fill_value=0)
    )
    noise = op.normal_n(spread, scale=1, size=size, dtype="float64")
    drawn = op.einsum(factor, noise, subscripts="...ij,...j->...i") + mean
    return drawn.astype(getattr(mean, "dtype", "float32"))


def randint(
    low: int,
    high: int | None = None,
    size: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw integers from [low, high), or from [0, low). They are int64 by default."""
    least, end = (0, low) if high is None else (low, high)
    if out is not None:
        size, dtype = out.shape, out.dtype
    kind = dtype or "int64"
    return op.random_randint(
        low=int(least), high=int(end), shape=size, dtype=kind, ctx=ctx, out=out
    )


def choice(
    a: ArrayLike,
    size: Dims | None = None,
    replace: bool = True,
    p: ArrayLike | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw elements of a vector.

    Args:
        a: The vector, or a number for ``range(a)``.
        replace: Whether an element may be drawn again.
        p: The probability of each. By default all are alike.
    """
    settings = {"size": size, "replace": replace, "weighted": p is not None}
    if isinstance(a, NUMBER):
        return op.choice(p, a=a, ctx=ctx if p is None else None, out=out, **settings)
    return take(a, op.choice(a, p, **settings), 0, out=out)


def multinomial(n: int, pvals: ArrayLike, size: Dims | None = None, **kwargs: Any) -> ndarray:
    """Count the outcomes of some trials.

    Args:
        n: The number of trials.
        pvals: The chance of each outcome. The last has what is left.
    """
    if isinstance(pvals, TENSOR):
        return op.multinomial(pvals, n=n, size=size)
    if np.ndim(pvals) != 1:
        raise ValueError(f"pvals must be a vector, but has shape {np.shape(pvals)}")
    return op.multinomial(n=n, pvals=str(np.asarray(pvals, float).tolist()), size=size, **kwargs)


def shuffle(x: ArrayLike) -> None:
    """Put the slices along the first axis in random order, in place."""
    if not isinstance(x, _core.Array):
        raise TypeError(f"shuffle changes an array in place, and cannot take {type(x).__name__}")
    op.shuffle(x, out=x)


explain_functions(globals(), _arguments)

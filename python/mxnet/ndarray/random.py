"""Samplers.

A distribution's parameters are all numbers, or all arrays of one shape. With arrays, each of their
elements gets a sample of the given ``shape``.

Args:
    low, high: The bounds.
    loc, mu: The mean.
    scale: The spread.
    alpha, beta, lam, k, p: The parameters of the distribution.
    shape: The shape of the sample.
    *shape: The shape of the sample.
    dtype: The type of the result.
    ctx: The device of the result, by default the current one.
    out: An array to write the result to.
    data: The array.
    get_prob: Also return the log-probability of each draw.
    **kwargs: The operator's other arguments, such as ``name``.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._docstrings import explain_functions
from .._sampling import sample
from .._typing import DType
from ..context import Context
from . import _internal
from .ndarray import NDArray
from .register import publish

__all__ = [
    "exponential",
    "gamma",
    "generalized_negative_binomial",
    "multinomial",
    "negative_binomial",
    "normal",
    "poisson",
    "randint",
    "randn",
    "shuffle",
    "uniform",
]

Shape = int | tuple[int, ...] | list[int] | None


def uniform(
    low: float | NDArray = 0,
    high: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw numbers evenly from ``low`` up to ``high``.

    Example:
        >>> mx.nd.random.uniform(-1, 1, shape=(2, 3)).shape
        (2, 3)
    """
    return sample(
        _internal, "uniform", (low, high), shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
    )


def normal(
    loc: float | NDArray = 0,
    scale: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw normal numbers with mean ``loc`` and standard deviation ``scale``."""
    return sample(
        _internal, "normal", (loc, scale), shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
    )


def randn(*shape: int, **kwargs: Any) -> NDArray:
    """Call ``normal`` with the positional arguments as the shape.

    Args:
        **kwargs: The other arguments of ``normal``.
    """
    return normal(shape=shape or None, **kwargs)


def exponential(
    scale: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw exponential numbers with mean ``scale``."""
    return sample(
        _internal, "exponential", (1 / scale,), shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
    )


def gamma(
    alpha: float | NDArray = 1,
    beta: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw from the gamma distribution of shape ``alpha`` and scale ``beta``."""
    return sample(
        _internal, "gamma", (alpha, beta), shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
    )


def poisson(
    lam: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw Poisson counts with mean ``lam``."""
    return sample(
        _internal, "poisson", (lam,), shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
    )


def negative_binomial(
    k: float | NDArray = 1,
    p: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw the number of failures before ``k`` successes, each of which has chance ``p``."""
    return sample(
        _internal, "negative_binomial", (k, p), shape=shape, dtype=dtype, ctx=ctx, out=out, **kwargs
    )


def generalized_negative_binomial(
    mu: float | NDArray = 1,
    alpha: float | NDArray = 1,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw negative binomial counts with mean ``mu`` and variance ``mu + alpha * mu**2``."""
    return sample(
        _internal,
        "generalized_negative_binomial",
        (mu, alpha),
        shape=shape,
        dtype=dtype,
        ctx=ctx,
        out=out,
        **kwargs,
    )


def randint(
    low: int,
    high: int,
    shape: Shape = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draw whole numbers evenly from ``low`` to ``high - 1``, as int32 by default."""
    return _internal._random_randint(low, high, shape, ctx, dtype, out=out, **kwargs)


def multinomial(
    data: NDArray,
    shape: Shape = None,
    get_prob: bool = False,
    out: NDArray | None = None,
    dtype: DType = "int32",
    **kwargs: Any,
) -> Any:
    """Draw outcomes with the chances on the last axis of ``data``.

    With ``get_prob``, also return their log-probabilities, which can be differentiated.
    """
    return _internal._sample_multinomial(data, shape, get_prob, dtype, out=out, **kwargs)


def shuffle(data: NDArray, **kwargs: Any) -> NDArray:
    """Return the slices along the first axis in random order."""
    return _internal._shuffle(data, **kwargs)


publish(globals())

if TYPE_CHECKING:
    from .._stubs.ndarray_random import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...


explain_functions(globals())

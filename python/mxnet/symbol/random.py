"""Samplers. They are those of ``mx.nd.random``, with symbols in the place of arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._docstrings import explain_functions
from .._sampling import sample
from .._typing import Dims, DType
from ..ndarray import random as _on_arrays
from . import _internal
from .register import publish
from .symbol import Symbol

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


def uniform(
    low: float | Symbol = 0,
    high: float | Symbol = 1,
    shape: Dims | None = None,
    dtype: DType | None = None,
    **kwargs: Any,
) -> Symbol:
    """Draw numbers evenly from ``low`` up to ``high``."""
    return sample(_internal, "uniform", (low, high), shape=shape, dtype=dtype, **kwargs)


def normal(
    loc: float | Symbol = 0,
    scale: float | Symbol = 1,
    shape: Dims | None = None,
    dtype: DType | None = None,
    **kwargs: Any,
) -> Symbol:
    """Draw normal numbers with mean ``loc`` and standard deviation ``scale``."""
    return sample(_internal, "normal", (loc, scale), shape=shape, dtype=dtype, **kwargs)


def randn(*shape: int, **kwargs: Any) -> Symbol:
    """Call ``normal`` with the positional arguments as the shape."""
    return normal(shape=shape or None, **kwargs)


def exponential(
    scale: float | Symbol = 1, shape: Dims | None = None, dtype: DType | None = None, **kwargs: Any
) -> Symbol:
    """Draw exponential numbers with mean ``scale``."""
    return sample(_internal, "exponential", (1 / scale,), shape=shape, dtype=dtype, **kwargs)


def gamma(
    alpha: float | Symbol = 1,
    beta: float | Symbol = 1,
    shape: Dims | None = None,
    dtype: DType | None = None,
    **kwargs: Any,
) -> Symbol:
    """Draw from the gamma distribution of shape ``alpha`` and scale ``beta``."""
    return sample(_internal, "gamma", (alpha, beta), shape=shape, dtype=dtype, **kwargs)


def poisson(
    lam: float | Symbol = 1, shape: Dims | None = None, dtype: DType | None = None, **kwargs: Any
) -> Symbol:
    """Draw Poisson counts with mean ``lam``."""
    return sample(_internal, "poisson", (lam,), shape=shape, dtype=dtype, **kwargs)


def negative_binomial(
    k: float | Symbol = 1,
    p: float | Symbol = 1,
    shape: Dims | None = None,
    dtype: DType | None = None,
    **kwargs: Any,
) -> Symbol:
    """Draw the number of failures before ``k`` successes, each of which has chance ``p``."""
    return sample(_internal, "negative_binomial", (k, p), shape=shape, dtype=dtype, **kwargs)


def generalized_negative_binomial(
    mu: float | Symbol = 1,
    alpha: float | Symbol = 1,
    shape: Dims | None = None,
    dtype: DType | None = None,
    **kwargs: Any,
) -> Symbol:
    """Draw negative binomial counts with mean ``mu`` and variance ``mu + alpha * mu**2``."""
    return sample(
        _internal, "generalized_negative_binomial", (mu, alpha), shape=shape, dtype=dtype, **kwargs
    )


def randint(
    low: int, high: int, shape: Dims | None = None, dtype: DType | None = None, **kwargs: Any
) -> Symbol:
    """Draw whole numbers evenly from ``low`` to ``high - 1``, as int32 by default."""
    return _internal._random_randint(low, high, shape=shape, dtype=dtype, **kwargs)


def multinomial(
    data: Symbol,
    shape: Dims | None = None,
    get_prob: bool = True,
    dtype: DType = "int32",
    **kwargs: Any,
) -> Symbol:
    """Draw outcomes with the chances on the last axis of ``data``.

    With ``get_prob``, a second output holds their log-probabilities.
    """
    return _internal._sample_multinomial(data, shape, get_prob, dtype, **kwargs)


def shuffle(data: Symbol, **kwargs: Any) -> Symbol:
    """Return the slices along the first axis in random order."""
    return _internal._shuffle(data, **kwargs)


publish(globals())

if TYPE_CHECKING:
    from .._stubs.symbol_random import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...


explain_functions(globals(), _on_arrays)

"""Samplers. They are those of ``mx.nd.random``, with symbols in the place of arrays."""

from typing import TYPE_CHECKING, Any

from .._docstrings import explain_functions
from .._sampling import sample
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
    low: Any = 0, high: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draw numbers evenly from ``low`` up to ``high``."""
    return sample(_internal, "uniform", (low, high), shape=shape, dtype=dtype, **kwargs)


def normal(
    loc: Any = 0, scale: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draw normal numbers with mean ``loc`` and standard deviation ``scale``."""
    return sample(_internal, "normal", (loc, scale), shape=shape, dtype=dtype, **kwargs)


def randn(*shape: int, **kwargs: Any) -> Symbol:
    """Call ``normal`` with the positional arguments as the shape."""
    return normal(shape=shape or None, **kwargs)


def exponential(scale: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Draw exponential numbers with mean ``scale``."""
    return sample(_internal, "exponential", (1 / scale,), shape=shape, dtype=dtype, **kwargs)


def gamma(
    alpha: Any = 1, beta: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draw from the gamma distribution of shape ``alpha`` and scale ``beta``."""
    return sample(_internal, "gamma", (alpha, beta), shape=shape, dtype=dtype, **kwargs)


def poisson(lam: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Draw Poisson counts with mean ``lam``."""
    return sample(_internal, "poisson", (lam,), shape=shape, dtype=dtype, **kwargs)


def negative_binomial(
    k: Any = 1, p: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draw the number of failures before ``k`` successes, each of which has chance ``p``."""
    return sample(_internal, "negative_binomial", (k, p), shape=shape, dtype=dtype, **kwargs)


def generalized_negative_binomial(
    mu: Any = 1, alpha: Any = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draw negative binomial counts with mean ``mu`` and variance ``mu + alpha * mu**2``."""
    return sample(
        _internal, "generalized_negative_binomial", (mu, alpha), shape=shape, dtype=dtype, **kwargs
    )


def randint(low: int, high: int, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Draw whole numbers evenly from ``low`` to ``high - 1``, as int32 by default."""
    return _internal._random_randint(low, high, shape=shape, dtype=dtype, **kwargs)


def multinomial(
    data: Symbol, shape: Any = None, get_prob: bool = True, dtype: Any = "int32", **kwargs: Any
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

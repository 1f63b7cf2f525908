"""Random arrays that NumPy has no function for.

Args:
    size, shape, batch_shape: The shape of the sample.
    dtype: The type of the result.
    ctx: The device of the result, by default the current one.
    out: An array to write the result to.
    prob, logit: The chance of 1, in one of the two forms.
    low, high: The bounds.
    loc, scale: The mean and the standard deviation.
    data: The probabilities.
    get_prob: Also return the log-probability of each draw.
"""

from typing import Any

from .. import _core
from .. import random as _random
from .._docstrings import explain_functions
from .._unsupported import refusal
from ..context import Context
from ..numpy._dispatch import op
from ..numpy.random import _draw


def seed(seed: int, ctx: Any = "all") -> None:
    """Seed the generator of one device, or of all.

    Args:
        seed: An integer.
        ctx: A device, or "all".
    """
    _random.seed(seed, ctx)


def bernoulli(
    prob: Any = None,
    logit: Any = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Any = None,
) -> Any:
    """Draw 1 with a chance that is given as it is or as a logit, and otherwise 0."""
    if (prob is None) == (logit is None):
        raise ValueError("bernoulli takes either prob or logit")
    chance = {"prob": prob} if logit is None else {"logit": logit}
    return _draw(
        op.bernoulli, chance, is_logit=prob is None, size=size, dtype=dtype, ctx=ctx, out=out
    )


def uniform_n(
    low: Any = 0.0,
    high: Any = 1.0,
    batch_shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Any:
    """Draw from [low, high). The shape is ``batch_shape``, and then that of the parameters."""
    return _draw(op.uniform_n, {"low": low, "high": high}, size=batch_shape, dtype=dtype, ctx=ctx)


def normal_n(
    loc: Any = 0.0,
    scale: Any = 1.0,
    batch_shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Any:
    """Like ``uniform_n``, for a normal distribution."""
    return _draw(op.normal_n, {"loc": loc, "scale": scale}, size=batch_shape, dtype=dtype, ctx=ctx)


def categorical(data: Any, shape: Any = None, get_prob: bool = False, dtype: Any = "int32") -> Any:
    """Draw classes, whose probabilities lie along the last axis. ``shape`` ends the result's."""
    draw = _core.find_operator("_sample_multinomial").numpy_function
    return draw(data, shape=shape, get_prob=get_prob, dtype=dtype)


multinomial = refusal("npx.random.multinomial", "Use gluon.probability.Multinomial.")


explain_functions(globals())

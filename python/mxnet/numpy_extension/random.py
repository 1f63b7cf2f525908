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

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _core
from .. import random as _random
from .._docstrings import explain_functions
from .._typing import Dims, DType
from .._unsupported import refusal
from ..context import Context
from ..numpy._dispatch import op
from ..numpy.random import _draw

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from ..numpy.multiarray import ndarray


def seed(seed: int, ctx: Any = "all") -> None:
    """Seed the generator of one device, or of all.

    Args:
        seed: An integer.
        ctx: A device, or "all".
    """
    _random.seed(seed, ctx)


def bernoulli(
    prob: ArrayLike | None = None,
    logit: ArrayLike | None = None,
    size: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> ndarray:
    """Draw 1 with a chance that is given as it is or as a logit, and otherwise 0."""
    if (prob is None) == (logit is None):
        raise ValueError("bernoulli takes either prob or logit")
    chance = {"prob": prob} if logit is None else {"logit": logit}
    return _draw(
        op.bernoulli, chance, is_logit=prob is None, size=size, dtype=dtype, ctx=ctx, out=out
    )


def uniform_n(
    low: ArrayLike = 0.0,
    high: ArrayLike = 1.0,
    batch_shape: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
) -> ndarray:
    """Draw from [low, high). The shape is ``batch_shape``, and then that of the parameters."""
    return _draw(op.uniform_n, {"low": low, "high": high}, size=batch_shape, dtype=dtype, ctx=ctx)


def normal_n(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    batch_shape: Dims | None = None,
    dtype: DType | None = None,
    ctx: Context | None = None,
) -> ndarray:
    """Like ``uniform_n``, for a normal distribution."""
    return _draw(op.normal_n, {"loc": loc, "scale": scale}, size=batch_shape, dtype=dtype, ctx=ctx)


def categorical(
    data: ArrayLike, shape: Dims | None = None, get_prob: bool = False, dtype: DType = "int32"
) -> Any:
    """Draw classes, whose probabilities lie along the last axis. ``shape`` ends the result's."""
    draw = _core.find_operator("_sample_multinomial").numpy_function
    return draw(data, shape=shape, get_prob=get_prob, dtype=dtype)


multinomial = refusal("npx.random.multinomial", "Use gluon.probability.Multinomial.")


explain_functions(globals())

"""Random ``mx.np`` arrays."""

from typing import Any

from .. import ndarray as nd
from ..context import Context
from ..random import seed
from .multiarray import with_numpy_rules

__all__ = ["choice", "normal", "randint", "seed", "uniform"]


def _shape(size: Any) -> Any:
    return () if size is None else size


@with_numpy_rules
def uniform(
    low: float = 0.0,
    high: float = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Any:
    """Draw from [low, high)."""
    return nd.random.uniform(float(low), float(high), _shape(size), dtype, ctx)


@with_numpy_rules
def normal(
    loc: float = 0.0,
    scale: float = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Any:
    """Draw from a normal distribution."""
    return nd.random.normal(float(loc), float(scale), _shape(size), dtype, ctx)


@with_numpy_rules
def randint(
    low: int,
    high: int | None = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Any:
    """Draw integers from [low, high), or from [0, low)."""
    bounds = (0, low) if high is None else (low, high)
    return nd.random.randint(*bounds, _shape(size), dtype or "int64", ctx)


@with_numpy_rules
def choice(
    a: Any, size: Any = None, replace: bool = True, p: Any = None, ctx: Context | None = None
) -> Any:
    """Draw elements of a vector, or of ``range(a)``, with the probabilities ``p``."""
    pool = a if isinstance(a, nd.NDArray) else nd.arange(a, ctx=ctx, dtype="int64")
    result = nd.empty(_shape(size), pool.context, pool.dtype)
    if not replace and result.size > len(pool):
        raise ValueError(f"{result.size} different elements cannot be drawn from {len(pool)}")
    weights = nd.ones(len(pool), pool.context) if p is None else nd.array(p, pool.context)
    if replace:
        chosen = nd.random.multinomial(weights / weights.sum(), result.size)
    else:
        # Each element waits an exponential time with its weight as the rate. The first ones win.
        waits = -nd.log(nd.random.uniform(shape=len(pool), ctx=pool.context)) / weights
        chosen = nd.argsort(nd.NDArray(waits), dtype="int64")[: result.size]
    return nd.reshape_like(nd.take(pool, chosen), result)

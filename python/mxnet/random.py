"""Random numbers: the seed, and the samplers of ``mx.nd.random``."""

from . import _core
from .base import integer_types
from .context import Context
from .ndarray.random import *  # noqa: F403


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restart the generator of one context, or of all.

    Seeding one context gives the same numbers whichever it is. With "all", each device number
    gets a sequence of its own.
    """
    if not isinstance(seed_state, integer_types):
        raise ValueError(f"the seed must be an int, not {type(seed_state).__name__}")
    _core.seed(int(seed_state) % 2**32, None if ctx == "all" else Context(ctx))

"""Random numbers: the seed, and the samplers of ``mx.nd.random``."""

import random as _python_random
from typing import Any

import numpy as _numpy

from . import _core
from .base import integer_types
from .context import Context
from .ndarray.random import *  # noqa: F403


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restart the random generator of one device, or of all.

    Args:
        seed_state: An integer.
        ctx: A device, which then gives the same numbers whichever it is; or "all", where each
            device number gets a sequence of its own.
    """
    if not isinstance(seed_state, integer_types):
        raise ValueError(f"the seed must be an int, not {type(seed_state).__name__}")
    _core.seed(int(seed_state) % 2**32, None if ctx == "all" else Context(ctx))


def get_state() -> dict[str, Any]:
    """Return where every device's generator stands, as data that ``json`` or ``pickle`` can save.

    It covers the global generators of NumPy and Python too, which shuffle and augment data.
    """
    return {
        "mxnet": _core.random_state(),
        "numpy": [_numpy.asarray(part).tolist() for part in _numpy.random.get_state()],
        "python": _python_random.getstate(),
    }


def set_state(state: dict[str, Any]) -> None:
    """Go on from what ``get_state`` returned. A state that is refused changes nothing.

    Args:
        state: That data.
    """

    def restore(parts: dict[str, Any]) -> None:
        version, words, spare = parts["python"]
        _python_random.setstate((version, tuple(words), spare))
        _numpy.random.set_state(tuple(parts["numpy"]))
        _core.set_random_state(parts["mxnet"])

    before = get_state()
    try:
        restore(state)
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        restore(before)
        raise ValueError("expected what mx.random.get_state returned") from error

"""``F.npx`` for symbols."""

from typing import Any

from .. import numpy_extension as _eager
from .numpy import mirror

random = mirror(_eager.random)


def __getattr__(name: str) -> Any:
    """Its operators take symbols as they are."""
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(_eager, name)

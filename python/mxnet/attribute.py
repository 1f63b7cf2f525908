"""Attributes for all the symbols that are made inside a block."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, ClassVar

from ._defaults import WithDefaults, thread_default


def require_strings(attributes: Mapping[str, Any]) -> None:
    for key, value in attributes.items():
        if not isinstance(value, str):
            raise ValueError(f"attribute {key} must be a string, not {type(value).__name__}")


class _Current(threading.local):
    def __init__(self) -> None:
        self.value = AttrScope()
        self.outer: list[AttrScope] = []


class AttrScope(metaclass=WithDefaults):
    """A ``with`` block whose attributes go to each symbol that the thread makes inside it.

    An inner scope wins over an outer one, and a symbol's own ``attr`` over both.

    Args:
        **kwargs: The attributes, whose values are strings.
    """

    _current: ClassVar[_Current]
    # How many subgraphs of each name control flow has made.
    _subgraph_names: ClassVar[dict[str, int]] = defaultdict(int)
    current = thread_default("_current")

    def __init__(self, **kwargs: str) -> None:
        require_strings(kwargs)
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """Return the scope's attributes together with ``attr``.

        Args:
            attr: A dict of a symbol's own attributes, or None.
        """
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> AttrScope:
        current = AttrScope._current
        current.outer.append(current.value)
        current.value = AttrScope(**current.value.get(self._attr))
        return self

    def __exit__(self, *exception: Any) -> None:
        AttrScope._current.value = AttrScope._current.outer.pop()


AttrScope._current = _Current()


def current() -> AttrScope:
    """Return the thread's ``AttrScope``."""
    return AttrScope._current.value

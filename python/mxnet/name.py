"""Names for the symbols that are not given one."""

from __future__ import annotations

import threading
from typing import Any, ClassVar

from ._defaults import WithDefaults, thread_default


class _Current(threading.local):
    def __init__(self) -> None:
        self.value = NameManager()
        self.outer: list[NameManager] = []


class NameManager(metaclass=WithDefaults):
    """Numbers the symbols of each kind from 0. A ``with`` block makes it the thread's own."""

    _current: ClassVar[_Current]
    current = thread_default("_current")

    def __init__(self) -> None:
        self._counter: dict[str, int] = {}

    def get(self, name: str | None, hint: str) -> str:
        """Return the name for a new node.

        Args:
            name: The name that was given, if any.
            hint: Otherwise this is used, with the next number for it.
        """
        if name:
            return name
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"

    def __enter__(self) -> NameManager:
        current = NameManager._current
        current.outer.append(current.value)
        current.value = self
        return self

    def __exit__(self, *exception: Any) -> None:
        NameManager._current.value = NameManager._current.outer.pop()


NameManager._current = _Current()


class Prefix(NameManager):
    """Also puts a prefix before every operator's name, given or automatic.

    Args:
        prefix: That text.
    """

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


def current() -> NameManager:
    """Return the thread's ``NameManager``."""
    return NameManager._current.value

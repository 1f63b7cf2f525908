"""Locks for what a model does once, at its first call."""

import os
import threading
import weakref
from typing import Any

_guard = threading.RLock()
# They are kept apart from their owners, which can then be copied and pickled.
_by_owner: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def lock_of(owner: object) -> Any:
    """Return an object's own lock, for which only the threads that need this object wait."""
    with _guard:
        return _by_owner.setdefault(id(owner), threading.RLock())


def _forget_holders() -> None:
    # The threads that hold them do not exist in a child, which does their work again.
    global _guard, _by_owner
    _guard, _by_owner = threading.RLock(), weakref.WeakValueDictionary()


os.register_at_fork(after_in_child=_forget_holders)

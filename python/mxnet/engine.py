"""1.9.1's tuning of how many operators are scheduled at once. It has no effect here."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_setting = threading.local()


def set_bulk_size(size: int) -> int:
    """Return the size that this thread set before.

    Args:
        size: 1.9.1's hint of how many operations to run as one. It has no effect.
    """
    previous, _setting.size = getattr(_setting, "size", 0), size
    return previous


@contextmanager
def bulk(size: int) -> Iterator[None]:
    """Call ``set_bulk_size`` for the length of a ``with`` block.

    Args:
        size: 1.9.1's hint of how many operations to run as one. It has no effect.
    """
    previous = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(previous)

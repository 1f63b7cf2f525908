"""The switch between classic shapes and NumPy's, and other names for facts about GPUs."""

import functools
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _core
from .context import gpu_memory_info, num_gpus


def get_gpu_count() -> int:
    """Return the number of usable GPUs."""
    return num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """Return the free and the total bytes of a GPU."""
    return gpu_memory_info(gpu_dev_id)


def is_np_shape() -> bool:
    """Return whether rank 0 and size 0 are real, and -1 is what marks an unknown size."""
    return _core.is_numpy_shape() or _core.is_global_numpy_shape()


def set_np_shape(active: bool) -> bool:
    """Turn NumPy-shape mode on or off for this thread, and return the previous setting."""
    return _core.set_numpy_shape(bool(active))


@contextmanager
def np_shape(active: bool = True) -> Iterator[None]:
    """Set NumPy-shape mode for the length of a ``with`` block."""
    previous = set_np_shape(active)
    try:
        yield
    finally:
        set_np_shape(previous)


def use_np_shape(func: Any) -> Any:
    """Decorate a function, or every method of a class, to run in NumPy-shape mode."""
    if inspect.isclass(func):
        for name, method in inspect.getmembers(func, inspect.isfunction):
            wrapped = use_np_shape(method)
            is_static = isinstance(inspect.getattr_static(func, name), staticmethod)
            setattr(func, name, staticmethod(wrapped) if is_static else wrapped)
        return func
    if not callable(func):
        raise TypeError(f"use_np_shape decorates a function or a class, not {type(func).__name__}")
    return functools.wraps(func)(np_shape()(func))


def is_np_array() -> bool:
    """Return whether Gluon works on ``mx.np`` arrays. This version has only ``mx.nd``."""
    return False

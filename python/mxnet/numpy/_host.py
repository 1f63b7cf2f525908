"""Runs NumPy's own functions on copies of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._dtypes import DTYPE_BY_FLAG
from ..ndarray import NDArray
from ._dispatch import array

_ARGUMENTS = "\n\nArgs:\n    *args: As in NumPy.\n    **kwargs: As in NumPy."


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(value, list | tuple):
        return change(value)
    items = [_each(item, change) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def run_in_numpy(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    arrays: list[NDArray] = []

    def to_host(value: Any) -> Any:
        if not isinstance(value, NDArray):
            return value
        if _core.is_recording() and _core.is_on_tape(value):
            raise ValueError(f"{function.__name__} runs in NumPy, so it cannot be recorded")
        arrays.append(value)
        return value.asnumpy()

    def from_host(value: Any) -> Any:
        if not isinstance(value, np.ndarray) or value.dtype not in DTYPE_BY_FLAG:
            return value
        return array(value, ctx=arrays[0].context if arrays else None)

    out = kwargs.get("out")
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    result = function(*_each(args, to_host), **{k: _each(v, to_host) for k, v in kwargs.items()})
    if isinstance(out, NDArray):
        out[...] = result
    return _each(result, from_host) if out is None else out


def borrow(namespace: dict[str, Any], source: dict[str, Any], names: str) -> list[str]:
    """Give a module those of the functions that ``source`` has, and return their names."""

    def borrowed(name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return run_in_numpy(source[name], args, kwargs)

        call.__name__ = call.__qualname__ = name
        call.__doc__ = f"Run NumPy's ``{name}`` on copies. It has no gradient.{_ARGUMENTS}"
        return call

    found = [name for name in names.split() if name in source]
    namespace |= {name: borrowed(name) for name in found}
    return found

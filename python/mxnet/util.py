"""The switches between classic behaviour and NumPy's, and facts about GPUs and the environment.

Args:
    func: The function or class.
    active: Whether the mode is on.
    name: The name of the variable.
    gpu_dev_id: The number of the GPU.
    ctx: The GPU.
    module: The name of the module.
    key, value: The keyword and its value.
"""

from __future__ import annotations

import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import numpy as np

from . import _core
from ._docstrings import explain_functions
from .context import Context, gpu_memory_info, num_gpus

_EVERY_THREAD = 2


def get_gpu_count() -> int:
    """Return the number of usable GPUs."""
    return num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """Return the free and the total bytes of a GPU."""
    return gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: Context) -> int:
    """Return a GPU's compute capability, such as 90 for 9.0."""
    gpus = _core.installation().gpus if ctx.device_type == "gpu" else []
    if not 0 <= ctx.device_id < len(gpus):
        raise ValueError(f"{ctx} is not a GPU of this machine")
    return gpus[ctx.device_id].capability


def getenv(name: str) -> str | None:
    """Return a variable of the process's environment, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Set a variable of the process's environment. None removes it.

    Args:
        value: Its new text, or None.
    """
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def is_np_shape() -> bool:
    """Return whether rank 0 and size 0 are real, and -1 is what marks an unknown size."""
    return _core.is_numpy_shape() or _core.is_global_numpy_shape()


def set_np_shape(active: int) -> bool:
    """Turn NumPy-shape mode on or off for this thread, and return the previous setting.

    2 turns it on for every thread, until one of them turns it off.
    """
    previous = is_np_shape()
    _core.set_numpy_shape(bool(active))
    if not active or active == _EVERY_THREAD:
        _core.set_global_numpy_shape(bool(active))
    return previous


@contextmanager
def np_shape(active: bool = True) -> Iterator[None]:
    """Set NumPy-shape mode for the length of a ``with`` block."""
    own, everywhere = _core.is_numpy_shape(), _core.is_global_numpy_shape()
    set_np_shape(active)
    try:
        yield
    finally:
        _core.set_numpy_shape(own)
        if not active or active == _EVERY_THREAD:
            _core.set_global_numpy_shape(everywhere)


class _NumpyArrayScope:
    """Sets NumPy-array mode for this thread, for the length of a ``with`` block."""

    _current: ClassVar[Any] = threading.local()

    def __init__(self, is_np_array: bool) -> None:
        self._is_np_array = bool(is_np_array)
        self._outer: list[_NumpyArrayScope | None] = []

    def __enter__(self) -> _NumpyArrayScope:
        self._outer.append(getattr(_NumpyArrayScope._current, "value", None))
        _NumpyArrayScope._current.value = self
        return self

    def __exit__(self, *exception: Any) -> None:
        _NumpyArrayScope._current.value = self._outer.pop()


def np_array(active: bool = True) -> _NumpyArrayScope:
    """Return a ``with`` block in which ``is_np_array`` is ``active``."""
    return _NumpyArrayScope(active)


def is_np_array() -> bool:
    """Return whether this thread has asked for ``mx.np`` arrays instead of ``mx.nd`` ones."""
    scope = getattr(_NumpyArrayScope._current, "value", None)
    return scope is not None and scope._is_np_array


def in_current_style(nested: Any) -> Any:
    """In NumPy-array mode, turn the classic dense arrays and symbols into those of ``mx.np``."""
    if not is_np_array():
        return nested
    if type(nested) in (list, tuple):
        return type(nested)(map(in_current_style, nested))
    is_dense = hasattr(nested, "as_np_ndarray") and getattr(nested, "stype", "default") == "default"
    return nested.as_np_ndarray() if is_dense else nested


def is_np_default_dtype() -> bool:
    """Return whether the default dtype of ``mx.np`` is float64. In mxrt it is always float32."""
    return False


def set_np(shape: bool = True, array: bool = True, dtype: bool = False) -> None:
    """Set both NumPy modes for this thread, as a program that uses ``mx.np`` does at its start.

    Args:
        shape: Make rank 0 and size 0 real.
        array: Have Gluon take and return the arrays of ``mx.np``.
        dtype: Only False: new arrays are float32 by default.
    """
    if dtype:
        raise NotImplementedError(
            "float64 as the default dtype is not supported by mxrt. Pass dtype='float64'."
        )
    if array and not shape:
        raise ValueError("NumPy-array mode needs NumPy-shape mode")
    set_np_shape(shape)
    _NumpyArrayScope._current.value = _NumpyArrayScope(array)


def reset_np() -> None:
    """Turn both NumPy modes off for this thread."""
    set_np(shape=False, array=False)


def _within(scope: Callable[[], AbstractContextManager[Any]], func: Any) -> Any:
    if inspect.isclass(func):
        for name, method in inspect.getmembers(func, inspect.isfunction):
            wrapped = _within(scope, method)
            is_static = isinstance(inspect.getattr_static(func, name), staticmethod)
            setattr(func, name, staticmethod(wrapped) if is_static else wrapped)
        return func
    if not callable(func):
        raise TypeError(f"only a function or a class can be decorated, not {type(func).__name__}")

    @functools.wraps(func)
    def in_scope(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return func(*args, **kwargs)

    return in_scope


def use_np_shape(func: Any) -> Any:
    """Decorate a function, or every method of a class, to run in NumPy-shape mode."""
    return _within(np_shape, func)


def use_np_array(func: Any) -> Any:
    """Decorate a function, or every method of a class, to run in NumPy-array mode."""
    return _within(np_array, func)


def use_np(func: Any) -> Any:
    """Decorate a function, or every method of a class, to run in both NumPy modes."""
    return use_np_shape(use_np_array(func))


def set_module(module: str | None) -> Callable[[Any], Any]:
    """Return a decorator that gives a function or a class another ``__module__``."""

    def move(func: Any) -> Any:
        func.__module__ = module or func.__module__
        return func

    return move


_UFUNC_DEFAULTS = {
    "where": True,
    "casting": "same_kind",
    "order": "K",
    "dtype": None,
    "subok": True,
}


def np_ufunc_legal_option(key: str, value: Any) -> bool:
    """Return whether NumPy's ufuncs would take a keyword argument."""
    if key == "casting":
        return value in ("no", "equiv", "safe", "same_kind", "unsafe")
    if key == "dtype":
        return value is None or isinstance(value, type | np.dtype) or value in np.sctypeDict
    return isinstance(value, {"where": object, "order": str, "subok": bool}.get(key, ()))


def refuse_ufunc_options(name: str, options: dict[str, Any]) -> None:
    """Those of NumPy's ufuncs are accepted only with their default values."""
    for key, value in options.items():
        if not np_ufunc_legal_option(key, value):
            raise TypeError(f"{name} does not understand {key}={value!r}")
        default = _UFUNC_DEFAULTS[key]
        if value is not default and not (isinstance(value, str) and value == default):
            raise NotImplementedError(f"{name}: {key} can only be {default!r}")


def wrap_np_unary_func(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function of operands and ``out`` to take the other keywords of a ufunc too."""

    @functools.wraps(func)
    def ufunc(*args: Any, out: Any = None, **options: Any) -> Any:
        refuse_ufunc_options(func.__name__, options)
        return func(*args) if out is None else func(*args, out=out)

    return ufunc


wrap_np_binary_func = wrap_np_unary_func


explain_functions(globals())

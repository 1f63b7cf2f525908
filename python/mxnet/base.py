"""Errors and small definitions that the whole package shares."""

import ctypes
import importlib
import os
from typing import Any

import numpy as np

# The level of the API, which downstream packages test. The mxrt distribution has its own version.
__version__ = "1.9.1"

string_types = (str,)
integer_types = (int, np.int32, np.int64)
numeric_types = (float, int, np.generic)
mx_real_t = np.float32
NDArrayHandle = ctypes.c_void_p


class MXNetError(RuntimeError):
    """The runtime could not do what was asked."""


class CheckError(ValueError, AssertionError):
    """A bad argument, for which 1.9.1 raises now one of these and now the other."""


class NotImplementedForSymbol(MXNetError):
    """An operation needs values, which a Symbol does not have."""

    def __init__(self, function: Any, alias: str | None = None, *args: Any) -> None:
        name = getattr(function, "__name__", function)
        spelled = f" ({alias})" if alias else ""
        super().__init__(f"{name}{spelled} works on an NDArray, but not on a Symbol")


class NotSupportedForSparseNDArray(MXNetError):
    """An operation needs a dense array."""

    def __init__(self, function: Any, alias: str | None = None, *args: Any) -> None:
        name = getattr(function, "__name__", function)
        super().__init__(f"{name} needs a dense array. Convert it with tostype('default').")


def py_str(text: bytes) -> str:
    """Return the text of a name that the library gives as bytes."""
    return text.decode()


def _as_list(items: Any) -> Any:
    return items if isinstance(items, list | tuple) else [items]


def data_dir() -> str:
    """Return the folder for data sets and model weights: ``MXNET_HOME``, or ``~/.mxnet``."""
    return os.environ.get("MXNET_HOME", data_dir_default())


def data_dir_default() -> str:
    """Return what ``data_dir`` is without ``MXNET_HOME``."""
    return os.path.expanduser("~/.mxnet")


def with_metaclass(meta: type, *bases: type) -> Any:
    """Return a base class that gives its subclasses a metaclass."""
    return meta("Base", bases, {})


class classproperty:
    """Decorates a method whose result is an attribute of the class."""

    def __init__(self, func: Any) -> None:
        self._function = getattr(func, "__func__", func)

    def __get__(self, instance: Any, owner: type) -> Any:
        return self._function(owner)


def build_param_doc(arg_names: Any, arg_types: Any, arg_descs: Any, remove_dup: bool = True) -> str:
    """Return the section of a docstring that lists parameters."""
    rows = list(zip(arg_names, arg_types, arg_descs, strict=True))
    if remove_dup:
        rows = [row for i, row in enumerate(rows) if row[0] not in arg_names[:i]]
    lines = (f"{name} : {kind}" + (text and f"\n    {text}") for name, kind, text in rows)
    return "\n".join(["Parameters", "----------", *lines, ""])


class _NullType:
    """The class of ``_Null``, which stands for an argument that is left out."""

    def __repr__(self) -> str:
        return "_Null"


_Null = _NullType()


def __getattr__(name: str) -> Any:
    """``_LIB`` and its helpers. The C library is loaded only for a program that wants them."""
    if not name.startswith("__"):
        for home in ("error", "_c_library"):
            if name in (found := vars(importlib.import_module(f".{home}", __package__))):
                return found[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

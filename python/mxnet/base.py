"""Errors and small definitions that the whole package shares."""

import ctypes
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
    return os.environ.get("MXNET_HOME", os.path.expanduser("~/.mxnet"))

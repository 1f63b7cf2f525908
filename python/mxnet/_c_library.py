"""Calling ``libmxnet.so`` through ctypes. ``mxnet.base`` offers these names."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._unsupported import refusal
from .base import MXNetError
from .error import error_types
from .libinfo import find_lib_path

_LIB = ctypes.CDLL(find_lib_path()[0])
_LIB.MXGetLastError.restype = ctypes.c_char_p

mx_int, mx_uint, mx_int64, mx_float = ctypes.c_int, ctypes.c_uint, ctypes.c_int64, ctypes.c_float
mx_float_p = ctypes.POINTER(mx_float)
CachedOpHandle = CudaKernelHandle = CudaModuleHandle = DataIterCreatorHandle = ctypes.c_void_p
DataIterHandle = DLPackHandle = ExecutorHandle = FunctionHandle = KVStoreHandle = ctypes.c_void_p
OpHandle = ProfileHandle = RecordIOHandle = RtcHandle = SymbolHandle = ctypes.c_void_p

# These handles are no pointers. ctypes asks an unknown argument for this attribute.
for _kind in _core.Symbol, _core.Executor:
    _refuse = refusal(
        f"{_kind.__name__}.handle in a call of _LIB",
        "Make a handle there, by giving the symbol's tojson() to MXSymbolCreateFromJSON.",
    )
    setattr(_kind, "_as_parameter_", property(_refuse))  # noqa: B010


class MXCallbackList(ctypes.Structure):
    """The struct of that name in ``c_api.h``."""

    _fields_ = (
        ("num_callbacks", ctypes.c_int),
        ("callbacks", ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.c_int))),
        ("contexts", ctypes.POINTER(ctypes.c_void_p)),
    )


def c2pyerror(err_msg: str) -> tuple[str, str | None]:
    """Return a message of the library, and the kind of error that it starts with, if any."""
    kind = err_msg.partition(":")[0]
    return err_msg, kind if kind != err_msg and kind.isidentifier() and kind.endswith(
        "Error"
    ) else None


def get_last_ffi_error() -> Exception:
    """Return the exception for this thread's last failed call."""
    message, kind = c2pyerror(_LIB.MXGetLastError().decode(errors="replace"))
    return error_types.get(kind or "", MXNetError)(message)


def check_call(ret: int) -> None:
    """Raise the library's error if a function has returned a failure."""
    if ret != 0:
        raise get_last_ffi_error()


def c_str(string: str) -> ctypes.c_char_p:
    """Return text as UTF-8."""
    return ctypes.c_char_p(string.encode())


def c_array(ctype: Any, values: Sequence[Any]) -> Any:
    """Return a C array with copies of the values."""
    return (ctype * len(values))(*values)


def c_str_array(strings: Iterable[str]) -> Any:
    """Return a C array of strings."""
    return c_array(ctypes.c_char_p, [string.encode() for string in strings])


def c_array_buf(ctype: Any, buf: Any) -> Any:
    """Return a C array over the memory of a buffer."""
    return (ctype * len(buf)).from_buffer(buf)


def c_handle_array(objs: Iterable[Any]) -> Any:
    """Return a C array of the handles of some NDArrays, which it keeps alive."""
    handles = [item.handle for item in objs]
    result = c_array(ctypes.c_void_p, handles)
    result.handles = handles
    return result


def ctypes2buffer(cptr: Any, length: int) -> bytearray:
    """Return a copy of the bytes at a pointer."""
    return bytearray(ctypes.string_at(cptr, length))


def ctypes2numpy_shared(cptr: Any, shape: Sequence[int]) -> np.ndarray[Any, Any]:
    """Return a NumPy array over the memory at a pointer to floats."""
    return np.ctypeslib.as_array(cptr, tuple(shape))

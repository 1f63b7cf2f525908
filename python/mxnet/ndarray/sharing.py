"""Arrays that share their memory with another library."""

from typing import Any

import numpy as np

from .. import _core
from .creation import array
from .ndarray import NDArray

__all__ = ["from_dlpack", "from_numpy", "to_dlpack_for_read", "to_dlpack_for_write"]


def to_dlpack_for_read(data: NDArray) -> Any:
    """Return a DLPack capsule of the array's memory, once pending work on it is done."""
    return _core.to_dlpack(data)


to_dlpack_for_write = to_dlpack_for_read


def from_dlpack(dlpack: Any) -> NDArray:
    """Return an array over the memory of a DLPack capsule, which can be used only once."""
    return _core.from_dlpack(dlpack)


def from_numpy(ndarray: np.ndarray[Any, Any], zero_copy: bool = True) -> NDArray:
    """Return an array of the same dtype.

    With ``zero_copy`` it takes over the memory, and the NumPy array becomes read-only.
    """
    if not ndarray.flags.c_contiguous:
        raise ValueError("from_numpy needs a C-contiguous array. mx.nd.array takes any.")
    if not zero_copy:
        return array(ndarray, dtype=ndarray.dtype)
    try:
        ndarray.flags.writeable = True  # an earlier call may have locked it
    except ValueError:  # the memory itself cannot be written, as that of bytes
        return array(ndarray, dtype=ndarray.dtype)
    result = from_dlpack(ndarray.__dlpack__())
    ndarray.flags.writeable = False
    return result

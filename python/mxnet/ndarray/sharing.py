"""Arrays that share their memory with another library."""

from typing import Any

import numpy as np

from .. import _core
from ..context import Context, cpu, gpu
from .creation import array
from .ndarray import NDArray

__all__ = ["from_dlpack", "from_numpy", "to_dlpack_for_read", "to_dlpack_for_write"]

# DLPack's numbers for kinds of device.
_CPU, _CUDA, _CUDA_HOST = 1, 2, 3


def to_dlpack_for_read(data: NDArray) -> Any:
    """Return a DLPack capsule of the array's memory, once pending work on it is done.

    Args:
        data: The array.
    """
    return _core.to_dlpack(data)


to_dlpack_for_write = to_dlpack_for_read


def _context_at(device: tuple[int, int]) -> Context:
    kind, number = device
    if kind not in (_CPU, _CUDA, _CUDA_HOST):
        raise BufferError(f"mxrt cannot use the memory of DLPack device type {int(kind)}")
    return gpu(number) if kind == _CUDA else cpu()


def _placed(data: NDArray, context: Context, copy: bool | None) -> NDArray:
    """The array itself, unless it must be copied."""
    place = (_CUDA, context.device_id) if context.device_type == "gpu" else (_CPU, 0)
    if place == _core.dlpack_device(data) and not copy:
        return data
    if copy is False:
        raise BufferError(f"an array on {data.context} cannot reach {context} with copy=False")
    return _core.copy_to(_core.detach(data), context)


def lend(
    data: NDArray,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """Do the work of ``NDArray.__dlpack__``."""
    if data.stype != "default":
        raise BufferError("DLPack takes only dense arrays. Convert it with tostype('default').")
    context = data.context if dl_device is None else _context_at(dl_device)
    if context.device_type != "gpu" and stream not in (None, -1):
        raise ValueError(f"an array on {context} takes no stream, but got {stream!r}")
    if stream is not None and (not isinstance(stream, int) or stream == 0 or stream < -1):
        raise ValueError(f"stream must be None, -1, 1, 2 or a stream's handle, not {stream!r}")
    lent = _placed(data, context, copy)
    if max_version is None or max_version[0] < 1:
        return _core.to_dlpack(lent)
    return _core.to_versioned_dlpack(lent, lent is not data)


def _capsule_of(source: Any, copy: bool | None) -> Any:
    kind, number = source.__dlpack_device__()
    # Told our stream, the producer makes it wait for the work that is still under way.
    stream = _core.gpu_stream(number) if kind == _CUDA else None
    try:
        return source.__dlpack__(stream=stream, max_version=(1, 0), copy=None if copy else copy)
    except TypeError:  # the standard's way to tell a producer from before DLPack 1.0
        return source.__dlpack__(stream=stream)


def from_dlpack(dlpack: Any, *, device: Context | None = None, copy: bool | None = None) -> NDArray:
    """Return an array over the memory of another library's.

    Args:
        dlpack: An object with ``__dlpack__``, or a DLPack capsule, which can be used only once.
        device: Where the result should be. Another device needs a copy, as read-only memory does.
        copy: True always copies. False raises a BufferError where a copy would be needed.
    """
    if isinstance(dlpack, NDArray):
        data, read_only = _core.detach(dlpack), False
    else:
        capsule = _capsule_of(dlpack, copy) if hasattr(dlpack, "__dlpack__") else dlpack
        data, read_only = _core.from_dlpack(capsule)
    if device is None and not copy and not read_only:
        return data
    if read_only and copy is False:
        raise BufferError("the memory is read-only, so it cannot be taken with copy=False")
    placed = _placed(data, device or data.context, read_only or copy)
    if placed is not data:
        # The owner is free to change the original as soon as this returns.
        _core.wait_to_read(placed)
    return placed


def from_numpy(ndarray: np.ndarray[Any, Any], zero_copy: bool = True) -> NDArray:
    """Return an array with the elements and the dtype of a NumPy array.

    Args:
        ndarray: The NumPy array, which must be contiguous.
        zero_copy: Take over its memory, which makes it read-only.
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

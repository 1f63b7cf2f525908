"""Has ``multiprocessing`` send a ``cpu_shared`` array as its memory, which both sides share."""

import os
import weakref
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

import numpy as np

from . import _core
from ._dtypes import as_dtype
from .base import MXNetError
from .context import Context
from .ndarray import NDArray
from .numpy import ndarray

SHARED = Context("cpu_shared")
# Below this, copying an array costs less than handing over a descriptor.
_LARGE_BYTES = 1 << 19


def is_large(array: NDArray) -> bool:
    return bool(array.size * as_dtype(array.dtype).itemsize >= _LARGE_BYTES)


def from_values(kind: type[NDArray], values: np.ndarray[Any, Any]) -> NDArray:
    array = _core.empty(values.shape, values.dtype, SHARED)
    _core.copy_from_numpy(array, values)
    return kind(array)


def _from_descriptor(kind: type[NDArray], sent: Any, place: Any, values: Any) -> NDArray:
    try:
        descriptor = sent.detach()
    except (ConnectionError, EOFError, FileNotFoundError) as error:
        if values is None:
            raise MXNetError(
                "a cpu_shared array cannot be received, since the process that sent it has ended"
            ) from error
        return from_values(kind, values)
    try:
        return kind(_core.map_array(descriptor, *place))
    finally:
        os.close(descriptor)


def reduce_ndarray(array: NDArray) -> tuple[Any, ...]:
    """Pickle an array so that it arrives, once, as ``cpu_shared``. Another kind is copied first."""
    if array.stype != "default":
        return array.__reduce__()
    is_shared = array.context.device_type == SHARED.device_type
    if not array.size or not (is_shared or is_large(array)):
        return from_values, (type(array), array.asnumpy())
    if is_shared:
        descriptor, offset = _core.locate_array(array)
    else:
        descriptor, offset = _core.write_to_shared_memory(array), 0
    sent, place = DupFd(descriptor), (offset, array.shape, array.dtype)
    if starting := get_spawning_popen():  # it takes no copy of the descriptor
        weakref.finalize(starting, os.close, descriptor)
    else:
        os.close(descriptor)
    # The receiver asks the sender for the descriptor. A small result should outlive its sender.
    values = None if starting or is_large(array) else array.asnumpy()
    return _from_descriptor, (type(array), sent, place, values)


def _reduce_if_shared(array: NDArray) -> tuple[Any, ...]:
    is_shared = array.context.device_type == SHARED.device_type
    return reduce_ndarray(array) if is_shared else array.__reduce__()


ForkingPickler.register(NDArray, _reduce_if_shared)
ForkingPickler.register(ndarray, _reduce_if_shared)

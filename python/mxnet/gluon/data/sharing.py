"""Has ``multiprocessing`` send large ``cpu_shared`` arrays as shared memory, not through a pipe.

The memory has no name, so none is left behind by a crash, and /dev/shm does not limit it.
"""

import os
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

from ... import _core
from ... import ndarray as nd
from ..._dtypes import as_dtype
from ...context import Context
from ...ndarray import NDArray
from ...numpy import ndarray

SHARED = Context("cpu_shared")
# Below this, a pipe is faster than handing over a descriptor.
_LEAST_BYTES = 1 << 19


def _from_descriptor(sent: Any, shape: tuple[int, ...], dtype: Any) -> NDArray:
    descriptor = sent.detach()
    try:
        return _core.map_array(descriptor, shape, dtype)
    finally:
        os.close(descriptor)


def reduce_ndarray(array: NDArray) -> tuple[Any, ...]:
    """Pickle an array so that it arrives, once, as ``cpu_shared``."""
    if array.size * as_dtype(array.dtype).itemsize < _LEAST_BYTES:
        return nd.array, (array.asnumpy(), SHARED, array.dtype)
    descriptor = _core.write_to_shared_memory(array)
    try:
        return _from_descriptor, (DupFd(descriptor), array.shape, array.dtype)
    finally:
        os.close(descriptor)


def _reduce_if_shared(array: NDArray) -> tuple[Any, ...]:
    return reduce_ndarray(array) if array.context == SHARED else array.__reduce__()


def share_every_array() -> None:
    """For a worker, whose arrays then need no copy to ``cpu_shared`` before they are sent."""
    for kind in (NDArray, ndarray):
        ForkingPickler.register(kind, reduce_ndarray)


ForkingPickler.register(NDArray, _reduce_if_shared)

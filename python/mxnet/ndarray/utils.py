"""Saving and loading arrays."""

import io
import os
from collections.abc import Mapping
from typing import Any

from .. import _core
from .._files import drafting, local_path
from .._typing import FileName
from . import npz
from .ndarray import NDArray

__all__ = ["load", "load_frombuffer", "save"]


# A name that is not UTF-8 still survives a load and a save.
_NAME_ENCODING = ("utf-8", "surrogateescape")


def _collected(arrays: list[NDArray], names: list[bytes]) -> Any:
    if not names:
        return arrays
    return {name.decode(*_NAME_ENCODING): array for name, array in zip(names, arrays, strict=True)}


def load(fname: FileName) -> Any:
    """Return the list or the dict of arrays that a file holds. It may be NumPy's, as in 2.0.

    Args:
        fname: The file.
    """
    path = local_path(fname)
    if os.path.isfile(path) and os.access(path, os.R_OK):  # a pipe can be read only once
        with open(path, "rb") as file:
            if (arrays := npz.read(file, f"'{os.fsdecode(fname)}'")) is not None:
                return arrays
    return _collected(*_core.load_arrays(os.fsencode(fname)))


def load_frombuffer(buf: bytes | bytearray | memoryview) -> Any:
    """Like ``load``, for the bytes of a file.

    Args:
        buf: Those bytes.
    """
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise TypeError(f"load_frombuffer takes the bytes of a file, not {type(buf).__name__}")
    arrays = npz.read(io.BytesIO(contents := bytes(buf)), "the buffer")
    return _collected(*_core.load_arrays_from_buffer(contents)) if arrays is None else arrays


def save(fname: FileName, data: NDArray | list[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, a list of arrays or a dict of them. A failure leaves the old file intact.

    Args:
        fname: The file.
        data: What to write.

    Example:
        >>> mx.nd.save("arrays.params", {"bias": mx.nd.ones(2)})
        >>> mx.nd.load("arrays.params")["bias"].asnumpy()
        array([1., 1.], dtype=float32)
    """
    names: list[str] = []
    if isinstance(data, NDArray):
        arrays = [data]
    elif isinstance(data, Mapping):
        names, arrays = list(data), list(data.values())
    elif isinstance(data, list):
        arrays = data
    else:
        raise ValueError(f"save takes an NDArray, a list or a dict, not {type(data).__name__}")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"save needs names that are strings, but got {name!r}")
    for key, array in zip(names or range(len(arrays)), arrays, strict=True):
        if not isinstance(array, NDArray):
            raise TypeError(f"save needs NDArrays, but item {key!r} is {type(array).__name__}")
    with drafting(fname) as draft:
        _core.write_arrays(draft, arrays, [name.encode(*_NAME_ENCODING) for name in names])

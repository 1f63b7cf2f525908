"""The safetensors format. The library of that name reads it."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._dtypes import as_dtype, bfloat16
from .._files import local_path, replacing
from .._typing import FileName
from ..base import MXNetError
from ..context import cpu
from .creation import array
from .ndarray import NDArray

__all__ = ["load_safetensors", "save_safetensors"]


# The format's names for the dtypes that mxrt has.
_DTYPES = {"BOOL": np.dtype(np.bool_), "BF16": np.dtype(bfloat16)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_METADATA = "__metadata__"


@contextmanager
def _mappable(path: Path) -> Iterator[str]:
    """The library maps its file, which it cannot do with a pipe."""
    if not path.is_fifo():
        yield os.fspath(path)
        return
    import shutil
    import tempfile

    with path.open("rb") as pipe, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield f"/proc/self/fd/{copy.fileno()}"


def load_safetensors(fname: FileName) -> dict[str, NDArray]:
    """Return a file's arrays by name, on the CPU. Outside ``np_shape``, a scalar has shape (1,).

    Args:
        fname: The file.
    """
    try:
        import ml_dtypes  # noqa: F401, since it teaches NumPy bfloat16
        import safetensors
    except ImportError as error:
        raise ImportError("safetensors files need `pip install safetensors ml_dtypes`") from error
    arrays = {}
    try:
        with _mappable(local_path(fname)) as path, safetensors.safe_open(path, "numpy") as file:
            for name in file.keys():  # noqa: SIM118, since it is no dict
                if (stored := file.get_slice(name).get_dtype()) not in _DTYPES:
                    raise MXNetError(f"{fname}: {name!r} has dtype {stored}, which mxrt lacks")
                values = file.get_tensor(name).view(_DTYPES[stored])
                arrays[name] = array(values, cpu(), values.dtype)
    except safetensors.SafetensorError as error:
        raise MXNetError(f"{fname} is cut short, or is no safetensors file: {error}") from error
    return arrays


def save_safetensors(
    fname: FileName, data: Mapping[str, NDArray], metadata: Mapping[str, str] | None = None
) -> None:
    """Write a dict of dense arrays. A failure leaves the old file intact.

    Args:
        fname: The file.
        data: The arrays, by name.
        metadata: A dict of strings for the file's header.
    """
    if not isinstance(data, Mapping):
        raise TypeError(f"save_safetensors takes a dict of arrays, not {type(data).__name__}")
    for name, given in data.items():
        if not isinstance(name, str) or not isinstance(given, NDArray) or given.stype != "default":
            raise TypeError(
                f"save_safetensors needs dense NDArrays by name, but {name!r} is not one"
            )
    if _METADATA in data:
        raise ValueError(f"save_safetensors: the format keeps the name {_METADATA!r} for itself")
    header: dict[str, Any] = {_METADATA: dict(metadata)} if metadata else {}
    if not all(isinstance(text, str) for item in (metadata or {}).items() for text in item):
        raise TypeError("save_safetensors: the keys and values of metadata must be strings")
    # Wide types come first, so that every array is aligned.
    names = sorted(data, key=lambda name: (-as_dtype(data[name].dtype).itemsize, name))
    end = 0
    for name in names:
        dtype, shape = as_dtype(data[name].dtype), data[name].shape
        start, end = end, end + math.prod(shape) * dtype.itemsize
        header[name] = {"dtype": _NAMES[dtype], "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    # The library's writers either replace the file by rules of their own, or hold all of it twice.
    with replacing(fname) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for name in names:
            file.write(data[name].asnumpy().reshape(-1).view(np.uint8).data)

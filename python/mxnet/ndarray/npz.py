"""NumPy's ``.npy`` and ``.npz`` files, in which MXNet 2.0 saves parameters."""

import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np

from .._dtypes import dtype_flag
from ..base import MXNetError
from ..context import cpu
from ..util import np_shape
from . import sparse
from .creation import array

_ARRAY = b"\x93NUMPY"
_ARCHIVE = b"PK\x03\x04", b"PK\x05\x06"  # the second is an empty one


def _dense(values: np.ndarray[Any, Any]) -> Any:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    dtype_flag(values.dtype)
    with np_shape():
        return array(values, cpu(), values.dtype)


def _member(archive: Any, name: str) -> Any:
    if name in archive:
        return _dense(archive[name])
    # A sparse array is a folder. Its member "format" is not read, since 2.0 garbles that.
    parts = [
        archive[f"{name}/{p}"] for p in ("data", "indices", "indptr") if f"{name}/{p}" in archive
    ]
    make: Any = sparse.csr_matrix if len(parts) == 3 else sparse.row_sparse_array
    shape = tuple(archive[f"{name}/shape"].tolist())
    return make(tuple(parts), shape=shape, ctx=cpu(), dtype=parts[0].dtype)


def _read_archive(file: BinaryIO) -> Any:
    with np.load(file, allow_pickle=False) as archive:
        if not all(name.endswith(".npy") for name in archive.zip.namelist()):
            return None
        names = set(archive.files)
        folders = {name.removesuffix("/format") for name in names if name.endswith("/format")}
        folders = {folder for folder in folders if f"{folder}/indices" in names}
        owners = ((name, name.rpartition("/")[0]) for name in archive.files)
        wanted = dict.fromkeys(owner if owner in folders else name for name, owner in owners)
        return {name: _member(archive, name) for name in wanted}


def read(file: BinaryIO, source: str) -> Any:
    """Return a list of one array, a dict of arrays, or None if the file is of neither kind."""
    signature = file.read(len(_ARRAY))
    file.seek(0)
    try:
        if signature == _ARRAY:
            return [_dense(np.load(file, allow_pickle=False))]
        return _read_archive(file) if signature.startswith(_ARCHIVE) else None
    except zipfile.BadZipFile:
        raise MXNetError(
            f"cannot load {source}: it is a zip archive, cut short or damaged"
        ) from None
    except (ValueError, KeyError, EOFError, MemoryError, zlib.error, MXNetError) as error:
        raise MXNetError(f"cannot load {source}: {error}") from None

"""Saving and loading arrays.

Args:
    file: The path of the file.
    arr: What to write.
    *args: Arrays without a name.
    **kwds: Arrays by name.
    ndarray: A contiguous NumPy array.
    zero_copy: Take over its memory, which makes it read-only.
"""

from typing import Any

import numpy as np

from .. import ndarray as nd
from .._docstrings import explain_functions
from .._files import replacing
from .._typing import FileName
from ..ndarray import to_dlpack_for_read, to_dlpack_for_write  # noqa: F401
from ..numpy.creation import from_dlpack  # noqa: F401
from ..util import np_shape


def save(file: FileName, arr: Any) -> None:
    """Write an array, a list of arrays or a dict of them."""
    with np_shape():
        nd.save(file, arr)


def savez(file: FileName, *args: Any, **kwds: Any) -> None:
    """Write dense arrays as NumPy's ``.npz``. Those without a name are "arr_0" and so on."""
    named: dict[str, Any] = {name: np.asarray(x) for name, x in kwds.items()}
    with replacing(file) as target:
        np.savez(target, *map(np.asarray, args), **named)


def from_numpy(ndarray: Any, zero_copy: bool = True) -> Any:
    """See ``mx.nd.from_numpy``."""
    with np_shape():
        return nd.from_numpy(ndarray, zero_copy).as_np_ndarray()


def load(file: FileName) -> Any:
    """Return the list or the dict of arrays that ``save`` has written."""
    with np_shape():
        arrays = nd.load(file)
    if isinstance(arrays, dict):
        return {name: _styled(array) for name, array in arrays.items()}
    return list(map(_styled, arrays))


def _styled(array: Any) -> Any:
    return array.as_np_ndarray() if array.stype == "default" else array


explain_functions(globals())

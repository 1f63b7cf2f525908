"""Saving and loading arrays."""

from typing import Any

from .. import ndarray as nd
from ..ndarray.utils import FileName
from ..util import np_shape


def save(file: FileName, arr: Any) -> None:
    """Write an array, a list of arrays or a dict of them."""
    with np_shape():
        nd.save(file, arr)


def load(file: FileName) -> Any:
    """Return the list or the dict of arrays that ``save`` has written."""
    with np_shape():
        arrays = nd.load(file)
    if isinstance(arrays, dict):
        return {name: array.as_np_ndarray() for name, array in arrays.items()}
    return [array.as_np_ndarray() for array in arrays]

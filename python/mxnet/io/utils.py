"""The kinds of array that NDArrayIter reads, and how rows are taken from each."""

import sys
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray

Positions = np.ndarray[Any, np.dtype[np.int64]]


def _is_on_disk(array: Any) -> bool:
    h5py = sys.modules.get("h5py")
    return h5py is not None and isinstance(array, h5py.Dataset)


def _is_csr(array: Any) -> bool:
    return getattr(array, "stype", None) == "csr"


def _as_source(name: str, array: Any) -> Any:
    if isinstance(array, NDArray) or _is_on_disk(array):
        return array
    try:
        return nd.array(array)
    except TypeError as error:
        raise TypeError(
            f"{name} must be an NDArray, a NumPy array or an h5py data set: {error}"
        ) from error


def _init_data(data: Any, allow_empty: bool, default_name: str) -> list[tuple[str, Any]]:
    """Turn an array, or a list or dict of them, into (name, array) pairs."""
    if data is None:
        data = []
    elif hasattr(data, "shape"):
        data = [data]
    if isinstance(data, dict):
        named = sorted(data.items())
    elif not isinstance(data, list):
        raise TypeError(
            f"{default_name} must be an array, or a list or dict of arrays, "
            f"not {type(data).__name__}"
        )
    elif len(data) == 1:
        named = [(default_name, data[0])]
    else:
        named = [(f"_{i}_{default_name}", array) for i, array in enumerate(data)]
    if not (named or allow_empty):
        raise AssertionError(f"{default_name} must hold at least one array")
    return [(name, _as_source(name, array)) for name, array in named]


def _take(array: Any, positions: Positions, axis: int) -> Any:
    """Return a copy of the samples at these positions."""
    if _is_on_disk(array):
        # h5py reads only rising positions, each once.
        rising, order = np.unique(positions, return_inverse=True)
        return nd.array(array[(*[slice(None)] * axis, rising)].take(order, axis))
    return nd.take(array, nd.array(positions, array.context, np.int64), axis=axis)

"""``array[key]``: that of ``mx.nd`` in NumPy-shape mode, and keys that are one boolean."""

import math
from typing import Any

import numpy as np

from .. import _core
from ..ndarray import NDArray
from ..ndarray import indexing as classic

_PLAIN = {int, slice, type(None), type(Ellipsis)}


def _mask_rank(entry: Any) -> int | None:
    if isinstance(entry, list):
        entry = np.asarray(entry)
    if isinstance(entry, bool):
        return 0
    return int(entry.ndim) if getattr(entry, "dtype", None) == np.bool_ else None


def _without_single_booleans(array: NDArray, key: Any) -> tuple[NDArray, Any]:
    """Each is a mask of one element, over a new axis."""
    entries = key if isinstance(key, tuple) else (key,)
    if _PLAIN.issuperset(map(type, entries)):
        return array, key
    ranks = list(map(_mask_rank, entries))
    if 0 not in ranks:
        return array, key
    widths = [
        int(entry is not None and entry is not Ellipsis) if rank is None else rank
        for entry, rank in zip(entries, ranks, strict=True)
    ]
    shape, axis, changed = list(array.shape), 0, list(entries)
    for place, entry in enumerate(entries):
        if ranks[place] == 0:
            shape.insert(axis, 1)
            changed[place] = np.array([bool(entry)])
        axis += (
            array.ndim - sum(widths) if entry is Ellipsis else widths[place] + (ranks[place] == 0)
        )
    return array._view("_np_reshape", newshape=shape), tuple(changed)


def get_item(array: NDArray, key: Any) -> Any:
    if type(key) is int and array.shape and not _core.is_recording():
        rows, *rest = array.shape
        return _core.view(array, classic._position(key, 0, rows) * math.prod(rest), rest)
    before = _core.set_numpy_shape(True)
    try:
        return _core.as_numpy(classic.get_item(*_without_single_booleans(NDArray(array), key)))
    finally:
        _core.set_numpy_shape(before)


def set_item(array: NDArray, key: Any, value: Any) -> None:
    before = _core.set_numpy_shape(True)
    try:
        whole = NDArray(array)
        target, key = _without_single_booleans(whole, key)
        classic.set_item(target, key, NDArray(value) if isinstance(value, NDArray) else value)
        _core.assign_handle(array, whole)  # it may have joined the tape
    finally:
        _core.set_numpy_shape(before)

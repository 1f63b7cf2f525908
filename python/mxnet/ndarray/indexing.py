"""Reading and writing ``array[key]``, by NumPy's rules.

Two rules are MXNet's: in classic mode a single element has shape (1,), and a float array in a key
holds positions. Only a key of dtype bool is a mask.
"""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base import numeric_types
from ..util import is_np_shape, np_shape
from . import _internal, op

if TYPE_CHECKING:
    from .ndarray import NDArray

Shape = tuple[int, ...]


def _upload(values: Any, dtype: Any, like: NDArray) -> NDArray:
    from .creation import array  # it needs the class, which needs this module

    return array(values, like.context, dtype)


def _with_shape(array: NDArray, shape: Shape) -> NDArray:
    """A view with exactly this shape, in which 0 is a size."""
    if array.shape == shape:
        return array
    if 0 in shape or not shape:
        return (
            array.reshape(shape)
            if _core.is_on_tape(array) and not shape
            else _core.view(array, 0, shape)
        )
    return array.reshape(shape)


def _position(index: Any, axis: int, size: int) -> int:
    position = operator.index(index)
    if not -size <= position < size:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {size}")
    return position % size


def _entries(key: Any, rank: int) -> list[Any]:
    """The key with one entry for each axis, besides None. Arrays and masks become positions."""
    entries: list[Any] = []
    for entry in key if isinstance(key, tuple) else (key,):
        if (
            entry is None
            or entry is Ellipsis
            or isinstance(entry, slice | int | np.integer)
            or (isinstance(entry, _core.Array) and _core.dtype_of(entry) != np.bool_)
        ):
            entries.append(entry)
        elif isinstance(entry, _core.Array | np.ndarray | list | tuple | range):
            values = np.asarray(entry)
            if values.dtype.kind not in "biuf":
                raise ValueError(f"an NDArray cannot be indexed with {entry!r}")
            entries += (
                _Mask.split(values) if values.dtype == np.bool_ else [values.astype(np.int64)]
            )
        else:
            raise ValueError(
                f"an NDArray cannot be indexed with {entry!r}, a {type(entry).__name__}"
            )
    dots = [i for i, entry in enumerate(entries) if entry is Ellipsis]
    if len(dots) > 1:
        raise IndexError("an index can hold only one ellipsis")
    missing = rank - sum(entry is not None and entry is not Ellipsis for entry in entries)
    if missing < 0:
        raise IndexError(f"too many indices ({rank - missing}) for an array of rank {rank}")
    # The ellipsis stays, since it separates index arrays even when it stands for no axis.
    place = dots[0] if dots else len(entries)
    entries[place:place] = [slice(None)] * missing
    return entries


@dataclass
class _Mask:
    """One axis of a boolean key."""

    positions: np.ndarray[Any, Any]
    size: int

    @staticmethod
    def split(mask: np.ndarray[Any, Any]) -> list[_Mask]:
        return [_Mask(*axis) for axis in zip(mask.nonzero(), mask.shape, strict=True)]

    def checked(self, axis: int, size: int) -> np.ndarray[Any, Any]:
        if size != self.size:
            raise IndexError(
                f"a mask of size {self.size} does not match axis {axis} of size {size}"
            )
        return self.positions


class _Selection:
    """What a key selects: a region, and then perhaps positions along some of its axes."""

    def __init__(self, array: NDArray, key: Any) -> None:
        self.array = array
        self.ranges: list[range] = []
        self.picks: dict[int, Any] = {}
        entries = _entries(key, array.ndim)
        advanced = any(isinstance(entry, _core.Array | np.ndarray | _Mask) for entry in entries)
        kept: list[int] = []
        places: list[int] = []  # in the key, of the entries that pick
        self.lead = 0  # how many axes of the result come before the picked ones
        for place, entry in enumerate(entries):
            if entry is None:
                kept.append(1)
            elif isinstance(entry, slice):
                self.ranges.append(range(array.shape[len(self.ranges)])[entry])
                kept.append(len(self.ranges[-1]))
            elif entry is not Ellipsis:
                self._add_index(entry)
                if advanced:
                    self.lead = self.lead if places else len(kept)
                    places.append(place)
        if places and places[-1] - places[0] >= len(places):
            self.lead = 0
        try:
            self.picked = (
                np.broadcast_shapes(*(p.shape for p in self.picks.values())) if advanced else ()
            )
        except ValueError as error:
            raise IndexError(f"the index arrays cannot be broadcast together: {error}") from None
        self.before, self.after = tuple(kept[: self.lead]), tuple(kept[self.lead :])
        self.shape = self.before + self.picked + self.after
        self.region = tuple(map(len, self.ranges))

    def _add_index(self, entry: Any) -> None:
        axis = len(self.ranges)
        size = self.array.shape[axis]
        if isinstance(entry, int | np.integer):
            position = _position(entry, axis, size)
            self.ranges.append(range(position, position + 1))
            return
        if isinstance(entry, _Mask):
            entry = entry.checked(axis, size)
        if isinstance(entry, np.ndarray) and entry.size:
            _position(entry.min(), axis, size)
            _position(entry.max(), axis, size)
        self.ranges.append(range(size))
        self.picks[axis] = entry

    def bounds(self) -> dict[str, Any]:
        """The region, as the attributes of ``slice``."""
        return {
            "begin": [r.start for r in self.ranges],
            "end": [r.stop if r.stop >= 0 else None for r in self.ranges],
            "step": [r.step for r in self.ranges],
        }

    def offset(self) -> int | None:
        """Where the region starts, if it is one unbroken run of memory."""
        offset, whole = 0, False
        for span, size in zip(self.ranges, self.array.shape, strict=True):
            if (whole and len(span) != size) or (len(span) > 1 and span.step != 1):
                return None
            whole = whole or len(span) > 1
            offset = offset * size + span.start
        return offset

    def read_region(self) -> NDArray:
        if self.region == self.array.shape and self.offset() == 0:
            return self.array
        offset = self.offset()
        if offset is None:
            return op.slice(self.array, **self.bounds())
        if _core.is_recording():
            return _core.find_operator("slice").view(self.array, offset, self.bounds())
        return _core.view(self.array, offset, self.region)

    def order(self) -> list[int]:
        """The region's axes, with the picked ones first."""
        return [*self.picks, *(axis for axis in range(len(self.region)) if axis not in self.picks)]

    def positions(self) -> NDArray:
        """The picks as the indices of ``gather_nd``: a row for each axis."""
        rows = []
        for pick in self.picks.values():
            source = pick if isinstance(pick, np.ndarray) else pick.detach()
            row = _upload(source, np.int64, self.array)
            rows.append(
                _with_shape(row, row.shape or (1,)).broadcast_to(self.picked or (1,)).reshape(-1)
            )
        return op.stack(*rows)

    def blocks(self) -> tuple[int, int, int]:
        return math.prod(self.before), math.prod(self.picked), math.prod(self.after)


def _transposed(array: NDArray, order: list[int]) -> NDArray:
    return array if order == sorted(order) else op.transpose(array, axes=order)


def get_item(array: NDArray, key: Any) -> NDArray:
    if type(key) is int and array.ndim > 1 and not _core.is_recording():
        rows, *rest = array.shape
        return _core.view(array, _position(key, 0, rows) * math.prod(rest), rest)
    selection = _Selection(array, key)
    shape = selection.shape if selection.shape or is_np_shape() else (1,)
    if 0 in shape:
        if _core.is_recording() and is_np_shape():
            return _internal._npi_resize(array, shape)
        return _core.view(array, 0, shape)
    result = selection.read_region()
    if selection.picks:
        result = op.gather_nd(_transposed(result, selection.order()), selection.positions())
        before, picked, after = selection.blocks()
        if before > 1:
            result = op.swapaxes(result.reshape(picked, before, after), 0, 1)
    return _with_shape(result, shape)


def _fitted(value: Any, array: NDArray, shape: Shape) -> NDArray:
    """The value with the array's dtype and device, and the given shape."""
    is_array = bool(isinstance(value, _core.Array))
    if not is_array or value.dtype != array.dtype or value.context != array.context:
        value = _upload(value, array.dtype, array)
    own = value.shape
    while len(own) > len(shape) and own[0] == 1:
        own = own[1:]
    if own == shape:
        return _with_shape(value, shape or (1,))
    if len(own) > len(shape) or any(
        a not in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(
            f"a value of shape {value.shape} cannot be written to a selection of shape {shape}"
        )
    return _with_shape(value, own or (1,)).broadcast_to(shape)


def _write_region(selection: _Selection, value: NDArray) -> None:
    array, offset = selection.array, selection.offset()
    value = _with_shape(value, selection.region)
    if selection.region == array.shape and offset == 0:
        with np_shape():
            _internal._copy(value, out=array)
    elif offset is None or _core.is_recording():
        _internal._slice_assign(array, value, **selection.bounds(), out=array)
    else:
        _internal._copy(value, out=_core.view(array, offset, selection.region))


def _fill_region(selection: _Selection, value: float) -> None:
    target, bounds, offset = selection.array, selection.bounds(), selection.offset()
    if offset is not None and not _core.is_recording():
        # Then the old values are not read, and may be those of a failed operation.
        target = _core.view(target, offset, (math.prod(selection.region),))
        bounds = {"begin": [0], "end": [None]}
    _internal._slice_assign_scalar(target, scalar=value, **bounds, out=target)


def set_item(array: NDArray, key: Any, value: Any) -> None:
    selection = _Selection(array, key)
    if 0 in selection.shape:
        return
    if not selection.picks:
        if isinstance(value, numeric_types) and array.shape and abs(float(value)) < 2**53:
            _fill_region(selection, float(value))
        else:
            _write_region(selection, _fitted(value, array, selection.shape))
        return
    updates = _fitted(value, array, selection.shape)
    before, picked, after = selection.blocks()
    if before > 1:
        updates = op.swapaxes(updates.reshape(before, picked, after), 0, 1)
    order = selection.order()
    target = _transposed(selection.read_region(), order)
    updates = updates.reshape(picked, *target.shape[len(selection.picks) :])
    if target is array:
        _internal._scatter_set_nd(
            array, updates, selection.positions(), shape=array.shape, out=array
        )
        return
    target = _internal._scatter_set_nd(target, updates, selection.positions(), shape=target.shape)
    _write_region(selection, _transposed(target, np.argsort(order).tolist()))

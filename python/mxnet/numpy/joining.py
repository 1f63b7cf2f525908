"""Functions that join, cut, lengthen and shorten arrays.

Args:
    seq, arrays, tup: A list of arrays.
    values: The elements to add.
    indices_or_sections: The number of parts, or a list of the positions to cut at.
    obj: A position, a slice, or an array of positions.
    n: How many times to take the differences.
    prepend, append: Only None.
    to_begin, to_end: What to put before and after the differences.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._docstrings import explain_functions
from .._typing import Dims
from . import _arguments
from ._dispatch import NUMBER, TENSOR, as_list, op
from .rearrange import ravel

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray


def concatenate(seq: Sequence[Any], axis: int | None = 0, out: NDArray | None = None) -> ndarray:
    """Join arrays along an axis that they have; with None, flattened."""
    return op.concatenate(*(map(ravel, seq) if axis is None else seq), axis=axis, out=out)


concat = concatenate


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    """Join two arrays, flattened by default."""
    return concatenate([arr, values], axis)


def stack(arrays: Sequence[Any], axis: int = 0, out: NDArray | None = None) -> ndarray:
    """Join arrays along a new axis.

    Args:
        axis: Where the new axis goes.
    """
    return op.stack(*arrays, axis=axis, out=out)


def vstack(arrays: Sequence[Any], out: NDArray | None = None) -> ndarray:
    """Join arrays as rows."""
    return op.vstack(*arrays, out=out)


row_stack = vstack


def hstack(arrays: Sequence[Any]) -> ndarray:
    """Join arrays along the second axis, or vectors along their only one."""
    return op.hstack(*arrays)


def dstack(arrays: Sequence[Any]) -> ndarray:
    """Join arrays along the third axis."""
    return op.dstack(*arrays)


def column_stack(tup: Sequence[Any]) -> ndarray:
    """Join arrays as columns."""
    return op.column_stack(*tup)


def _cuts(indices_or_sections: Any) -> dict[str, Any]:
    if np.ndim(indices_or_sections) == 0:
        return {"indices": (), "sections": int(indices_or_sections)}
    return {"indices": (0, *map(int, indices_or_sections))}


def _even_cuts(ary: Any, indices_or_sections: Any, axis: int) -> dict[str, Any]:
    cuts = _cuts(indices_or_sections)
    if isinstance(ary, _core.Array) and ary.shape[axis] % (count := cuts.get("sections") or 1):
        raise ValueError(f"an axis of {ary.shape[axis]} has no {count} equal parts")
    return cuts


def array_split(ary: ArrayLike, indices_or_sections: Dims, axis: int = 0) -> list[Any]:
    """Cut an array at the given positions, or into so many nearly equal parts."""
    return as_list(op.split(ary, axis=axis, **_cuts(indices_or_sections)))


def split(ary: ArrayLike, indices_or_sections: Dims, axis: int = 0) -> list[Any]:
    """Like ``array_split``, but a number of parts must divide the axis."""
    return as_list(op.split(ary, axis=axis, **_even_cuts(ary, indices_or_sections, axis)))


def _require_axes(ary: Any, least: int) -> None:
    if isinstance(ary, _core.Array) and len(ary.shape) < least:
        raise ValueError(f"this split needs at least {least} axes, but the shape is {ary.shape}")


def vsplit(ary: ArrayLike, indices_or_sections: Dims) -> list[Any]:
    """Split the first axis."""
    _require_axes(ary, 2)
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Dims) -> list[Any]:
    """Split the second axis, or a vector's only one."""
    _require_axes(ary, 1)
    axis = int(isinstance(ary, _core.Array) and len(ary.shape) > 1)
    return as_list(op.hsplit(ary, **_even_cuts(ary, indices_or_sections, axis)))


def dsplit(ary: ArrayLike, indices_or_sections: Dims) -> list[Any]:
    """Split the third axis."""
    _require_axes(ary, 3)
    return split(ary, indices_or_sections, 2)


def _places(obj: Any) -> tuple[str, Any, dict[str, Any]]:
    """The kind of place, its tensor if it has one, and its attributes."""
    if isinstance(obj, slice):
        return "slice", None, {"start": obj.start, "stop": obj.stop, "step": obj.step or 1}
    if isinstance(obj, NUMBER):
        return "scalar", None, {"int_ind": obj}
    return "tensor", obj if isinstance(obj, TENSOR) else np.asarray(obj), {}


def _tensor_or_number(value: Any) -> tuple[Any, float | None]:
    return (None, float(value)) if isinstance(value, NUMBER) else (value, None)


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> ndarray:
    """Put values before a place, a slice of places or an array of them."""
    kind, places, attributes = _places(obj)
    tensor, number = _tensor_or_number(values)
    return getattr(op, f"insert_{kind}")(arr, tensor, places, val=number, axis=axis, **attributes)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> ndarray:
    """Leave out a place, a slice of places or an array of them."""
    _, places, attributes = _places(obj)
    return op.delete(arr, places, axis=axis, **attributes)


def pad(
    x: ArrayLike,
    pad_width: Any = None,
    mode: str = "constant",
    constant_values: float = 0,
    reflect_type: str = "even",
    stat_length: None = None,
) -> ndarray:
    """Add margins.

    Args:
        pad_width: (before, after) for each axis.
        mode: "constant", "edge", "reflect", "symmetric", "maximum" or "minimum".
        constant_values: What "constant" fills with.
        reflect_type: Only "even".
        stat_length: Only None.
    """
    if stat_length is not None or np.ptp(constant_values) != 0:
        raise NotImplementedError("pad takes one constant for all margins, and no stat_length")
    widths = np.asarray(pad_width)
    pairs = np.broadcast_to(widths, (len(widths) if widths.ndim > 1 else 1, 2)).tolist()
    spelled, number = str(tuple(map(tuple, pairs))), float(np.max(constant_values))
    return op.pad(x, pad_width=spelled, mode=mode, constant_value=number, reflect_type=reflect_type)


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> ndarray:
    """Return the differences of neighbours, ``n`` times over."""
    if prepend is not None or append is not None:
        raise NotImplementedError("diff takes no prepend or append: use concatenate first")
    return op.diff(a, n=n, axis=axis)


def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> ndarray:
    """Return the differences in the flattened array, between two more parts if given."""
    (first, first_number), (last, last_number) = map(_tensor_or_number, (to_begin, to_end))
    return op.ediff1d(
        ary,
        first,
        last,
        to_begin_arr_given=first is not None,
        to_end_arr_given=last is not None,
        to_begin_scalar=first_number,
        to_end_scalar=last_number,
    )


explain_functions(globals(), _arguments)

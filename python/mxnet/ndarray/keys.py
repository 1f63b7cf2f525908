"""What 1.9.1 offers to classes that index as its arrays do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

__all__ = [
    "check_boolean_array_dimension",
    "get_indexing_dispatch_code",
    "get_oshape_of_gather_nd_op",
    "indexing_key_expand_implicit_axes",
]


def _is_basic(entry: Any) -> bool:
    return entry is None or entry is Ellipsis or isinstance(entry, slice | int | np.integer)


def get_indexing_dispatch_code(key: tuple[Any, ...]) -> int:
    """Return 0 for basic indexing, and 1 for indexing with arrays or lists.

    Args:
        key: The entries of an index.
    """
    return int(not all(map(_is_basic, key)))


def indexing_key_expand_implicit_axes(
    key: Any, shape: Sequence[int]
) -> tuple[tuple[Any, ...], int]:
    """Return a key with an entry for each axis, and then -1, for no bare boolean in it.

    Args:
        key: An index, which may have an ellipsis or leave out the last axes.
        shape: The shape of the indexed array.
    """
    entries = list(key) if isinstance(key, tuple) else [key]
    dots = [place for place, entry in enumerate(entries) if entry is Ellipsis]
    if len(dots) > 1 or any(isinstance(entry, bool) for entry in entries):
        raise IndexError(f"a key can hold one ellipsis, and no bare boolean, but is {key!r}")
    used = sum(entry is not None and entry is not Ellipsis for entry in entries)
    place = dots[0] if dots else len(entries)
    entries[place : place + 1] = [slice(None)] * (len(shape) - used)
    return tuple(entries), -1


def get_oshape_of_gather_nd_op(dshape: Sequence[int], ishape: Sequence[int]) -> tuple[int, ...]:
    """Return the shape of the result of ``gather_nd``.

    Args:
        dshape, ishape: The shapes of its data and of its indices.
    """
    return (*ishape[1:], *dshape[ishape[0] :])


def check_boolean_array_dimension(
    array_shape: Sequence[int], axis: int, bool_shape: Sequence[int]
) -> None:
    """Raise an IndexError unless a mask fits an array.

    Args:
        array_shape: The shape of the array.
        axis: The first axis that the mask covers.
        bool_shape: The shape of the mask.
    """
    if tuple(array_shape[axis : axis + len(bool_shape)]) != tuple(bool_shape):
        raise IndexError(f"a mask of shape {bool_shape} does not fit {array_shape} at axis {axis}")

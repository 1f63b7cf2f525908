"""Functions that reshape, join and split ``mx.np`` arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .multiarray import ndarray, with_numpy_rules


def reshape(a: ndarray, newshape: Any) -> Any:
    """Return a copy with another shape, one of whose sizes may be -1."""
    return a.reshape(newshape).copy()


@with_numpy_rules
def concatenate(seq: Sequence[ndarray], axis: int = 0) -> Any:
    """Join arrays along an axis that they have."""
    return nd.concat(*seq, dim=axis)


@with_numpy_rules
def stack(arrays: Sequence[ndarray], axis: int = 0) -> Any:
    """Join arrays along a new axis."""
    return nd.stack(*arrays, axis=axis)


def array_split(ary: ndarray, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Cut an array at the given positions, or into so many nearly equal parts."""
    leading = (slice(None),) * (axis % ary.ndim)
    parts = np.array_split(np.arange(ary.shape[axis]), indices_or_sections)
    views: list[Any] = [
        ary[(*leading, slice(p[0], p[-1] + 1) if len(p) else slice(0))] for p in parts
    ]
    return [view.copy() for view in views]


def split(ary: ndarray, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Like ``array_split``, but a number of parts must divide the axis."""
    if np.ndim(indices_or_sections) == 0 and ary.shape[axis] % indices_or_sections:
        raise ValueError(f"an axis of {ary.shape[axis]} has no {indices_or_sections} equal parts")
    return array_split(ary, indices_or_sections, axis)

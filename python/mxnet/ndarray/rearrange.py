"""Functions that rearrange arrays, and have no operator of their own name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._typing import Dims
from . import _internal, op
from .ndarray import NDArray

__all__ = ["concatenate", "moveaxis", "split_v2"]


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """Join arrays along an existing axis.

    Args:
        arrays: A list of them.
        axis: That axis.
        always_copy: If False, a lone array is returned as it is.
    """
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return op.concat(*arrays, dim=axis)


def moveaxis(tensor: NDArray, source: Dims, destination: Dims) -> NDArray:
    """Return a copy with some axes moved to new places, and the others in their old order.

    Args:
        tensor: The array.
        source, destination: Where the axes are, and where they go.
    """
    # An empty array whose sizes name its axes shows where NumPy takes each.
    probe = np.empty(tuple(range(tensor.ndim)))
    return op.transpose(tensor, axes=np.moveaxis(probe, source, destination).shape)


def split_v2(
    ary: NDArray, indices_or_sections: Dims, axis: int = 0, squeeze_axis: bool = False
) -> Any:
    """Cut an array along an axis.

    Args:
        ary: The array.
        indices_or_sections: The number of equal parts, or the positions to cut at.
        axis: That axis.
        squeeze_axis: Remove it from the parts, where it must have size 1.
    """
    if not isinstance(indices_or_sections, int):
        cuts = {"indices": (0, *indices_or_sections)}
    elif indices_or_sections < 1 or ary.shape[axis] % indices_or_sections:
        raise ValueError(
            f"axis {axis} of shape {ary.shape} has no {indices_or_sections} equal parts"
        )
    else:
        cuts = {"indices": tuple(range(0, ary.shape[axis], ary.shape[axis] // indices_or_sections))}
    return _internal._split_v2(ary, axis=axis, squeeze_axis=squeeze_axis, **cuts)


NDArray.split_v2 = split_v2

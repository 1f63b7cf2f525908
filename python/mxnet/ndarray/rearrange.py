"""Functions that rearrange arrays, and have no operator of their own name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import op
from .ndarray import NDArray

__all__ = ["concatenate", "moveaxis"]


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """Join arrays along an existing axis. Without ``always_copy``, a lone one is returned as is."""
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return op.concat(*arrays, dim=axis)


def moveaxis(tensor: NDArray, source: Any, destination: Any) -> NDArray:
    """Return a copy with some axes moved to new places, and the others in their old order."""
    # An empty array whose sizes name its axes shows where NumPy takes each.
    probe = np.empty(tuple(range(tensor.ndim)))
    return op.transpose(tensor, axes=np.moveaxis(probe, source, destination).shape)

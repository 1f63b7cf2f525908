"""Ways for a DataLoader to make a batch from a list of samples.

A loader's workers hand batches over in shared memory anyway, so ``use_shared_mem`` has no effect.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._docstrings import shares_arguments
from ..._typing import DType
from ...util import in_current_style
from .dataloader import _as_ndarray, default_batchify_fn

__all__ = ["Append", "AsList", "Group", "Pad", "Stack"]


class Stack:
    """Stacks samples of one shape. Tuples give a list, with one array for each field.

    Args:
        use_shared_mem: Accepted, and ignored.
    """

    def __init__(self, use_shared_mem: bool = False) -> None:
        self._use_shared_mem = use_shared_mem

    def __call__(self, data: Sequence[Any]) -> Any:
        return in_current_style(default_batchify_fn(data))


@shares_arguments(Stack)
class Pad:
    """Stacks samples of different sizes, each padded at the end of its axes to the largest.

    Args:
        val: The value to pad with, by default 0.
        dtype: The type of the batch. By default that of the samples.
        round_to: Pad further, to a multiple of this.

    Example:
        >>> mx.gluon.data.batchify.Pad(-1)([[1, 2], [3]]).asnumpy().tolist()
        [[1, 2], [3, -1]]
    """

    def __init__(
        self,
        val: float | None = None,
        dtype: DType | None = None,
        round_to: int | None = None,
        use_shared_mem: bool = False,
    ) -> None:
        self._val, self._dtype, self._round_to = val or 0, dtype, round_to or 1

    def __call__(self, data: Sequence[Any]) -> Any:
        samples = list(map(np.asarray, data))
        if len(ranks := {sample.ndim for sample in samples}) != 1:
            raise ValueError(f"Pad needs samples of one rank, but they have {sorted(ranks)} axes")
        longest = np.max([sample.shape for sample in samples], 0).astype(int)
        shape = len(samples), *(-(-longest // self._round_to) * self._round_to)
        # An empty list would count as float64.
        dtypes = {sample.dtype for sample in samples if sample.size} or {samples[0].dtype}
        batch = np.full(shape, self._val, self._dtype or np.result_type(*dtypes))
        for i, sample in enumerate(samples):
            region: Any = i, *map(slice, sample.shape)
            batch[region] = sample
        return in_current_style(_as_ndarray(batch))


@shares_arguments(Stack)
class Append:
    """Returns the samples as a list of arrays.

    Args:
        expand: Give each a batch axis of size 1.
        batch_axis: Where that axis goes.
    """

    def __init__(
        self, expand: bool = True, batch_axis: int = 0, use_shared_mem: bool = False
    ) -> None:
        self._expand, self._batch_axis = expand, batch_axis

    def __call__(self, data: Sequence[Any]) -> Any:
        arrays = [_as_ndarray(sample).as_nd_ndarray() for sample in data]
        return in_current_style(
            [x.expand_dims(self._batch_axis) if self._expand else x for x in arrays]
        )


class Group:
    """Gives each field of the samples to its own function.

    Args:
        fn: The function for the first field, or a list of all.
        *args: Those for the other fields.
    """

    def __init__(self, fn: Any, *args: Callable[..., Any]) -> None:
        self._fn = [*(fn if isinstance(fn, list | tuple) else [fn]), *args]

    def __call__(self, data: Sequence[Any]) -> tuple[Any, ...]:
        fields = list(zip(*data, strict=True))
        if len(fields) != len(self._fn):
            raise ValueError(
                f"Group has {len(self._fn)} functions, but a sample {len(fields)} fields"
            )
        return tuple(fn(list(field)) for fn, field in zip(self._fn, fields, strict=True))


class AsList:
    """Leaves the samples as they are, which suits text."""

    def __call__(self, data: Sequence[Any]) -> list[Any]:
        return list(data)

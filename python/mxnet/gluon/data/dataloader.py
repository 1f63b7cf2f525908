"""Reads a data set in batches."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import ndarray as nd
from ..._docstrings import Documented, shares_arguments
from ...context import Context, cpu_pinned
from ...ndarray import NDArray
from ...util import in_current_style
from .dataset import Dataset
from .sampler import BatchSampler, RandomSampler, SequentialSampler

if TYPE_CHECKING:
    from .sampler import Sampler

__all__ = ["DataLoader"]


def _as_ndarray(values: Any) -> NDArray:
    if isinstance(values, NDArray):
        return values
    values = np.asarray(values)
    return nd.array(values, dtype=values.dtype)


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples along a new first axis. Tuples give a list, with one array for each field.

    Args:
        data: The list of samples.
    """
    if isinstance(data[0], tuple):
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    return nd.stack(*data) if isinstance(data[0], NDArray) else _as_ndarray(data)


def _as_in_context(data: Any, ctx: Context) -> Any:
    if isinstance(data, list | tuple):
        return [_as_in_context(part, ctx) for part in data]
    return data.as_in_context(ctx) if isinstance(data, NDArray) else data


@shares_arguments(default_batchify_fn)
def default_mp_batchify_fn(data: Sequence[Any]) -> Any:
    """Like ``default_batchify_fn``, as ``cpu_shared`` arrays."""
    return _as_in_context(default_batchify_fn(data), Context("cpu_shared"))


def _read_batch(dataset: Any, batchify: Callable[[Any], Any], indices: Sequence[Any]) -> Any:
    whole = batchify is default_batchify_fn and isinstance(dataset, Dataset)
    if whole and (fields := dataset._gather(indices)):
        arrays = [_as_ndarray(field) for field in fields]
        return arrays if len(arrays) > 1 else arrays[0]
    return batchify([dataset[index] for index in indices])


class DataLoader(Documented):
    """An iterable of batches from a data set.

    Args:
        dataset: A Dataset, or anything with a length and items.
        batch_size: The number of samples in a batch.
        shuffle: Take a new random order for each pass.
        sampler: An iterable of indices that gives the order, in place of ``shuffle``.
        last_batch: What becomes of a short last batch: "keep", which is the default, "discard", or
            "rollover" to begin the next pass with it.
        batch_sampler: An iterable of lists of indices, in place of the four arguments above.
        batchify_fn: Makes a batch from a list of samples. By default they are stacked.
        num_workers: The number of forked processes that read ahead, or 0 for none. They see the
            data set as it was at the first pass, and hand batches over as ``cpu_shared`` arrays.
        pin_memory: Put batches in pinned memory, from which a GPU copies faster.
        pin_device_id: The GPU for which they are pinned.
        prefetch: The number of batches kept ahead. By default two for each worker.
        thread_pool: Make the workers threads.
        timeout: The seconds after which waiting for a worker is an error.
        auto_reload: Start work on a pass before it is asked for.
        try_nopython: Accepted, and ignored.

    Example:
        >>> dataset = mx.gluon.data.ArrayDataset(mx.nd.ones((10, 3)), mx.nd.arange(10))
        >>> [data.shape for data, label in mx.gluon.data.DataLoader(dataset, batch_size=4)]
        [(4, 3), (4, 3), (2, 3)]
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Sampler | Sequence[int] | None = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
        try_nopython: bool | None = None,
    ) -> None:
        if timeout <= 0:
            raise AssertionError(f"timeout must be a positive number of seconds, not {timeout}")
        if batch_sampler is not None:
            if shuffle or any(x is not None for x in (batch_size, sampler, last_batch)):
                raise ValueError("batch_sampler excludes batch_size, shuffle, sampler, last_batch")
        elif batch_size is None:
            raise ValueError("DataLoader needs a batch_size or a batch_sampler")
        elif shuffle and sampler is not None:
            raise ValueError("the sampler decides the order, so shuffle cannot be set")
        else:
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        self._dataset, self._batch_sampler = dataset, batch_sampler
        self._batchify_fn = batchify_fn or default_batchify_fn
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._num_workers, self._thread_pool = max(num_workers, 0), thread_pool
        self._prefetch = 2 * self._num_workers if prefetch is None else max(prefetch, 0)
        self._timeout = timeout
        self._worker_pool: Any = None
        self.auto_reload = auto_reload
        self._iter: Iterator[Any] | None = None
        if auto_reload:
            self.refresh()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def _begin_pass(self) -> Iterator[Any]:
        read = functools.partial(_read_batch, self._dataset, self._batchify_fn)
        if not self._num_workers:
            return (read(indices) for indices in self._batch_sampler)
        from .workers import WorkerPool  # multiprocessing is slow to import

        if self._worker_pool is None or self._worker_pool.owner != os.getpid():
            self._worker_pool = WorkerPool(read, self._num_workers, self._thread_pool)
        batches = self._worker_pool.map(self._batch_sampler, self._prefetch, self._timeout)
        next(batches)
        return batches

    def refresh(self) -> None:
        """Have the workers start on the next pass now."""
        self._iter = self._begin_pass()

    def clean(self) -> None:
        """Drop the batches that were prepared for the next pass."""
        self._iter = None

    def __iter__(self) -> Iterator[Any]:
        if self._worker_pool is not None and self._worker_pool.owner != os.getpid():
            self.clean()
        batches, self._iter = self._iter or self._begin_pass(), None
        pinned = cpu_pinned(self._pin_device_id)
        for batch in batches:
            yield in_current_style(_as_in_context(batch, pinned) if self._pin_memory else batch)
        if self.auto_reload:
            self.refresh()


def __getattr__(name: str) -> Any:
    # Found only on demand, since multiprocessing is slow to import.
    if not name.startswith("__"):
        from . import pool_iterator

        if name in pool_iterator.__all__:
            return getattr(pool_iterator, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class DataLoaderV1(DataLoader):
    """The deprecated loader of MXNet 1.2, which takes the same arguments."""

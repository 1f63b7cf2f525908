"""Iterators over other iterators."""

import functools
import os
import threading
import weakref
from concurrent import futures
from typing import Any

from .._threads import Threads
from .base import DataBatch, DataDesc, _BatchHolder

__all__ = ["PrefetchingIter", "ResizeIter"]

_THREAD_NAME = "PrefetchingIter"
_prefetching: weakref.WeakSet[Any] = weakref.WeakSet()


def _finish_reads() -> None:
    """Lets a forked child go on with the pass. Not for long: a read may wait for the child."""
    if threading.current_thread().name != _THREAD_NAME:
        own = [each for each in list(_prefetching) if each._owner == os.getpid()]
        futures.wait([future for each in own for future in each._ahead], timeout=5)


os.register_at_fork(before=_finish_reads)


def _next_or_none(iterator: Any) -> Any:
    try:
        return iterator.next()
    except StopIteration:
        return None


class ResizeIter(_BatchHolder):
    """Gives each pass a fixed length, restarting another iterator whenever that runs out.

    Args:
        data_iter: The other iterator.
        size: The number of batches in a pass.
        reset_internal: Restart it for each pass. Otherwise a pass goes on where the last one
            stopped.
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key
        self.cur = 0

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self.cur >= self.size:
            return False
        if (batch := _next_or_none(self.data_iter)) is None:
            self.data_iter.reset()
            batch = self.data_iter.next()
        self.current_batch = batch
        self.cur += 1
        return True

    def next(self) -> Any:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch


class PrefetchingIter(_BatchHolder):
    """Reads one batch ahead from other iterators, each on a thread, and joins their batches.

    Args:
        iters: An iterator, or a list of them.
        rename_data, rename_label: For each iterator, a dict from old to new names.
    """

    def __init__(
        self,
        iters: Any,
        rename_data: list[dict[str, str]] | None = None,
        rename_label: list[dict[str, str]] | None = None,
    ) -> None:
        self.iters = iters if isinstance(iters, list) else [iters]
        self.n_iter = len(self.iters)
        if not self.iters:
            raise AssertionError("PrefetchingIter: iters must hold at least one iterator")
        self.rename_data, self.rename_label = rename_data, rename_label
        super().__init__(self.provide_data[0][1][0])
        self._owner: int | None = None
        self._read_ahead()
        _prefetching.add(self)

    def _read_ahead(self) -> None:
        if self._owner != os.getpid():  # a fork copies no threads
            self._owner, self._threads = os.getpid(), Threads(self.n_iter, _THREAD_NAME)
        reads = (functools.partial(_next_or_none, iterator) for iterator in self.iters)
        self._ahead = list(map(self._threads.submit, reads))

    def _describe(self, attribute: str, renames: list[dict[str, str]] | None) -> list[Any]:
        lists = [getattr(iterator, attribute) or [] for iterator in self.iters]
        if renames is None:
            return [description for descriptions in lists for description in descriptions]
        return [
            DataDesc(names[old[0]], old[1], old.dtype, old.layout)
            if isinstance(old, DataDesc)
            else DataDesc(names[old[0]], old[1])
            for names, descriptions in zip(renames, lists, strict=True)
            for old in descriptions
        ]

    @property
    def provide_data(self) -> list[Any]:
        """The inputs of all the iterators."""
        return self._describe("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        """The labels of all the iterators."""
        return self._describe("provide_label", self.rename_label)

    def reset(self) -> None:
        if self._owner == os.getpid():
            futures.wait(self._ahead)
        for iterator in self.iters:
            iterator.reset()
        self._read_ahead()

    def iter_next(self) -> bool:
        if self._owner != os.getpid() and not all(future.done() for future in self._ahead):
            raise RuntimeError("PrefetchingIter: it was forked during a read. Call reset.")
        batches = [future.result() for future in self._ahead]
        if all(batch is None for batch in batches):
            return False
        if any(batch is None or batch.pad != batches[0].pad for batch in batches):
            raise AssertionError("PrefetchingIter: iters differ in their number of samples")
        self.current_batch = DataBatch(
            [array for batch in batches for array in batch.data],
            [array for batch in batches for array in batch.label or []],
            batches[0].pad,
            batches[0].index,
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        self._read_ahead()
        return True

    def next(self) -> Any:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

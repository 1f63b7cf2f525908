"""What GluonCV and GluonNLP build their own loaders from, around a ``multiprocessing`` pool."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any

from ..._shared_arrays import reduce_ndarray
from ...context import cpu_pinned
from ...util import set_np_shape
from .dataloader import _as_in_context, _read_batch

__all__ = [
    "ForkingPickler",
    "_MultiWorkerIter",
    "_thread_worker_fn",
    "_worker_fn",
    "_worker_initializer",
    "reduce_ndarray",
]

Batchify = Callable[[Any], Any]

_worker_dataset: Any = None


def _worker_initializer(dataset: Any, active_shape: bool, active_array: bool) -> None:
    global _worker_dataset
    _worker_dataset = dataset
    set_np_shape(active_shape or active_array)


def _worker_fn(samples: Sequence[Any], batchify_fn: Batchify, dataset: Any = None) -> bytes:
    return bytes(ForkingPickler.dumps(_read_batch(_worker_dataset, batchify_fn, samples)))


def _thread_worker_fn(samples: Sequence[Any], batchify_fn: Batchify, dataset: Any) -> Any:
    return _read_batch(dataset, batchify_fn, samples)


class _MultiWorkerIter:
    """One pass, in order. Without ``dataset``, ``worker_fn`` returns its batches pickled."""

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Batchify,
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] = _worker_fn,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._timeout = worker_pool, worker_fn, timeout
        self._batchify_fn, self._batch_sampler = batchify_fn, batch_sampler
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._dataset, self._data_loader = dataset, data_loader
        self._iter = iter(batch_sampler)
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def _push_next(self) -> None:
        if (indices := next(self._iter, None)) is not None:
            task = indices, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(self._worker_fn, task)
            self._sent_idx += 1

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        self._push_next()
        if not self._data_buffer:
            raise StopIteration
        self._rcvd_idx += 1
        batch = self._data_buffer.pop(self._rcvd_idx - 1).get(self._timeout)
        if self._dataset is None:
            batch = pickle.loads(batch)
        return _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    next = __next__

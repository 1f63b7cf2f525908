"""The processes or threads that prepare a DataLoader's batches."""

import itertools
import multiprocessing
import os
import random
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any

import numpy as np

from ... import random as array_random
from ...util import is_np_shape, set_np_shape
from .sharing import share_every_array

Read = Callable[[Any], Any]

# Set in worker processes only.
_read: Read
_base_seed: int


def _exit_with_parent(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _start_process(read: Read) -> None:
    global _read, _base_seed
    # All workers inherit the same generator, so they agree on this number.
    _read, _base_seed = read, int(np.random.randint(2**31))
    share_every_array()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    parent = multiprocessing.parent_process()
    threading.Thread(target=_exit_with_parent, args=[parent], daemon=True).start()


def _read_in_process(indices: Any, number: int) -> Any:
    # Random augmentation then differs between batches, yet not by which worker took one.
    for seed in (random.seed, np.random.seed, array_random.seed):
        seed((_base_seed + number) % 2**32)
    return _read(indices)


class WorkerPool:
    """Applies ``read`` to lists of indices. Processes get it by forking, so it is never pickled."""

    def __init__(self, read: Read, count: int, threads: bool) -> None:
        self.owner: int | None = os.getpid()  # the only process that can use it, until it fails
        self._read, self._threads, self._submitted = read, threads, 0
        self._executor: futures.Executor
        if threads:
            self._executor = futures.ThreadPoolExecutor(
                count, initializer=set_np_shape, initargs=(is_np_shape(),)
            )
        else:
            fork = multiprocessing.get_context("fork")
            self._executor = futures.ProcessPoolExecutor(count, fork, _start_process, (read,))

    def _submit(self, indices: Any) -> futures.Future[Any]:
        if self._threads:
            return self._executor.submit(self._read, indices)
        self._submitted += 1
        return self._executor.submit(_read_in_process, indices, self._submitted)

    def _abandon(self) -> None:
        self.owner = None
        # A stuck process would otherwise be waited for at exit. The executor has no public way.
        for process in list((getattr(self._executor, "_processes", None) or {}).values()):
            process.kill()
        self._executor.shutdown(wait=False, cancel_futures=True)

    def _result(self, future: futures.Future[Any], timeout: float) -> Any:
        if not futures.wait([future], timeout).done:
            self._abandon()
            raise multiprocessing.TimeoutError(
                f"no batch came from the DataLoader's workers in {timeout} seconds. If reading "
                "really takes that long, pass a larger timeout."
            )
        return future.result()

    def map(self, batches: Iterable[Any], prefetch: int, timeout: float) -> Iterator[Any]:
        """Yield None once the work has begun, then the results, with ``prefetch`` under way."""
        pending: deque[futures.Future[Any]] = deque()
        try:
            batches = iter(batches)
            pending.extend(map(self._submit, itertools.islice(batches, prefetch)))
            yield None
            for indices in batches:
                pending.append(self._submit(indices))
                if len(pending) > prefetch:
                    yield self._result(pending.popleft(), timeout)
            while pending:
                yield self._result(pending.popleft(), timeout)
        except futures.BrokenExecutor as error:
            self._abandon()
            raise RuntimeError(
                "a DataLoader worker died: it crashed or was killed, perhaps for lack of memory. "
                "With num_workers=0 the cause will show in this process."
            ) from error
        finally:
            # Cancelling races with a broken executor, which fails these futures itself.
            while pending and self.owner == os.getpid():
                pending.pop().cancel()

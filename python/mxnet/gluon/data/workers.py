"""The processes or threads that prepare a DataLoader's batches."""

import functools
import itertools
import multiprocessing
import os
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any

import numpy as np

from ... import autograd
from ... import random as array_random
from ..._threads import Threads
from ...context import cpu
from ...util import is_np_array, is_np_shape, np_array, set_np_shape
from .processes import Processes

Read = Callable[[Any], Any]
# NumPy-shape and NumPy-array mode.
Modes = tuple[bool, bool]


def _read_in_thread(read: Read, indices: Any, modes: Modes) -> Any:
    if is_np_shape() != modes[0]:
        set_np_shape(modes[0])
    with np_array(modes[1]):
        return read(indices)


def _read_in_process(read: Read, indices: Any, modes: Modes, seed: int) -> Any:
    # Random augmentation then differs between batches, yet not by which worker took one.
    for set_seed in (random.seed, np.random.seed, array_random.seed):
        set_seed(seed % 2**32)
    # As on a new thread. A fork keeps the scopes that were open at the first pass.
    with autograd.pause(), cpu():
        return _read_in_thread(read, indices, modes)


class WorkerPool:
    """Applies ``read`` to lists of indices."""

    def __init__(self, read: Read, count: int, threads: bool) -> None:
        self.owner: int | None = os.getpid()  # the only process that can use it, until it fails
        self._read = read
        # The draw is undone, so that workers do not change the order of the samples.
        state = np.random.get_state(legacy=False)
        self._seeds = itertools.count(int(np.random.randint(2**31)) + 1)
        np.random.set_state(state)
        self._workers = (
            Threads(count, "DataLoader")
            if threads
            else Processes(functools.partial(_read_in_process, read), count)
        )

    def _submit(self, indices: Any) -> futures.Future[Any]:
        modes = is_np_shape(), is_np_array()
        if isinstance(self._workers, Processes):
            return self._workers.submit(indices, modes, next(self._seeds))
        return self._workers.submit(functools.partial(_read_in_thread, self._read, indices, modes))

    def _abandon(self) -> None:
        self.owner = None
        self._workers.stop()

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
            while True:
                if self.owner != os.getpid():
                    raise RuntimeError(
                        "this pass cannot go on, since its DataLoader workers have failed or "
                        "belong to the parent process. Begin another."
                    )
                pending.extend(map(self._submit, itertools.islice(batches, 1)))
                if not pending:
                    return
                yield self._result(pending.popleft(), timeout)
        except futures.BrokenExecutor as error:
            self._abandon()
            raise RuntimeError(
                "a DataLoader worker died: it crashed or was killed, perhaps for lack of memory. "
                "With num_workers=0 the cause will show in this process."
            ) from error
        finally:
            while pending and self.owner == os.getpid():
                pending.pop().cancel()

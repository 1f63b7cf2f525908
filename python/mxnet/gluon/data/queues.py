"""The parts of MXNet 1.2's loader, around queues, which programs have built their own from."""

import multiprocessing
import multiprocessing.queues
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ..._docstrings import shares_arguments
from ..._shared_arrays import _from_descriptor, reduce_ndarray
from ...context import cpu, cpu_pinned
from ...ndarray import NDArray
from .dataloader import _as_in_context, _read_batch

reduce_np_ndarray = reduce_ndarray


def rebuild_ndarray(pid: int, fd: Any, shape: tuple[int, ...], dtype: Any) -> NDArray:
    """Return a ``cpu_shared`` array over memory that another process has sent.

    Args:
        pid: The sender. It is not needed.
        fd: The memory's descriptor, from ``multiprocessing.reduction.DupFd``.
        shape, dtype: Those of the array.
    """
    return _from_descriptor(NDArray, fd, (0, shape, dtype), None)


@shares_arguments(rebuild_ndarray)
def rebuild_np_ndarray(pid: int, fd: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """Like ``rebuild_ndarray``, for an array of ``mx.np``."""
    return rebuild_ndarray(pid, fd, shape, dtype).as_np_ndarray()


class ConnectionWrapper:
    """Stands for one end of a pipe, through which ``cpu_shared`` arrays pass without a copy.

    Args:
        conn: The end, from ``multiprocessing.Pipe``. It does all the work itself.
    """

    def __init__(self, conn: Any) -> None:
        self._conn = conn

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_conn"), name)


class Queue(multiprocessing.queues.Queue):
    """A queue between processes. Arrays on ``cpu_shared`` pass through it without a copy.

    Args:
        maxsize: How many items it holds; 0 is any number.
    """

    def __init__(self, maxsize: int = 0) -> None:
        super().__init__(maxsize, ctx=multiprocessing.get_context())


class SimpleQueue(multiprocessing.queues.SimpleQueue):
    """Like ``Queue``, but ``put`` writes at once, and waits for room."""

    def __init__(self) -> None:
        super().__init__(ctx=multiprocessing.get_context())


def worker_loop_v1(
    dataset: Any, key_queue: Any, data_queue: Any, batchify_fn: Callable[[Any], Any]
) -> None:
    """Make batches until a task's number is None.

    Args:
        dataset: Holds the samples.
        key_queue: Gives tasks, each a number and the indices of some samples.
        data_queue: Gets each number with its batch.
        batchify_fn: Makes a batch from a list of samples.
    """
    while (task := key_queue.get())[0] is not None:
        data_queue.put((task[0], _read_batch(dataset, batchify_fn, task[1])))


def fetcher_loop_v1(
    data_queue: Any,
    data_buffer: dict[int, Any],
    pin_memory: bool = False,
    pin_device_id: int = 0,
    data_buffer_lock: Any = None,
) -> None:
    """Collect numbered batches until a number is None.

    Args:
        data_queue: Gives each number with its batch.
        data_buffer: Gets the batches, by number.
        pin_memory: Copy them to pinned memory.
        pin_device_id: The GPU that it is pinned for.
        data_buffer_lock: If given, it is held for each write.
    """
    place = cpu_pinned(pin_device_id) if pin_memory else cpu()
    while (result := data_queue.get())[0] is not None:
        batch = _as_in_context(result[1], place)
        with data_buffer_lock or nullcontext():
            data_buffer[result[0]] = batch

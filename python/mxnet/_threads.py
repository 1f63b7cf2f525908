"""Threads that work ahead. Unlike those of ThreadPoolExecutor, they never keep a process alive."""

import os
import queue
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

# How long work that is under way may take to end by itself, when its results are no longer wanted.
GRACE_SECONDS = 1.0

Jobs = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


def _run(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


def _serve(jobs: Jobs) -> None:
    while job := jobs.get():
        _run(*job)
        del job  # an idle thread keeps no batch alive


def _stop(jobs: Jobs, threads: list[threading.Thread], owner: int) -> None:
    if owner != os.getpid():
        return
    with suppress(queue.Empty):
        while job := jobs.get_nowait():
            job[0].cancel()
    for _ in threads:
        jobs.put(None)
    # Some libraries abort if the interpreter ends while a thread is inside them.
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(max(deadline - time.monotonic(), 0))


class Threads:
    """They end with ``stop``, with this object, or with the process."""

    def __init__(self, count: int, name: str) -> None:
        self._jobs: Jobs = queue.SimpleQueue()
        threads = [
            threading.Thread(target=_serve, args=[self._jobs], name=name, daemon=True)
            for _ in range(count)
        ]
        for thread in threads:
            thread.start()
        self.stop = weakref.finalize(self, _stop, self._jobs, threads, os.getpid())

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, work))
        return future

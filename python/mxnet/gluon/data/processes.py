"""Forked processes that apply one function, and that end whenever and however their parent does."""

import multiprocessing
import multiprocessing.connection
import multiprocessing.process
import multiprocessing.util
import os
import pickle
import signal
import socket
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

from ... import _core
from ..._threads import GRACE_SECONDS
from . import messages

_FORK = multiprocessing.get_context("fork")


class _Worker(_FORK.Process):  # type: ignore[name-defined]
    pass


def _disown_workers() -> None:
    # At its exit, the child of a plain os.fork would try to wait for its parent's workers.
    children = vars(multiprocessing.process)["_children"]
    children -= {child for child in children if isinstance(child, _Worker)}


os.register_at_fork(after_in_child=_disown_workers)


def _portable(error: BaseException) -> BaseException:
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def _serve(line: socket.socket, function: Callable[..., Any], parent: int) -> None:
    _core.end_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    # So is the request to end, if it has a handler. Here that might save weights that are stale.
    if callable(signal.getsignal(signal.SIGTERM)):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(ConnectionError):
        while request := messages.receive(line):
            number, arguments = request
            try:
                if isinstance(arguments, Exception):
                    raise arguments
                messages.send(line, number, (function(*arguments), None))
            except BaseException as error:
                messages.send(line, number, (_portable(error), traceback.format_exc()))


class _Exchange:
    """The parent's side. Requests wait here, where they can be cancelled, until they are due."""

    def __init__(self, function: Callable[..., Any], count: int) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[tuple[int, Any, Future[Any]]] = deque()
        self._sent: dict[int, Future[Any]] = {}
        self._submitted, self._is_over = 0, False
        self._line, theirs = messages.new_line()
        self._workers: list[Any] = []
        try:
            for _ in range(count):
                worker = _Worker(target=_serve, args=(theirs, function, os.getpid()))
                worker.start()
                self._workers.append(worker)
        except BaseException:
            self.stop()
            raise
        finally:
            theirs.close()
        threading.Thread(target=self._collect, name="DataLoader", daemon=True).start()

    def submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._lock:
            if self._is_over:
                raise BrokenExecutor
            self._submitted += 1
            self._waiting.append((self._submitted, arguments, future))
            self._feed()
        return future

    def _feed(self) -> None:
        while self._waiting and len(self._sent) < 2 * len(self._workers):
            number, arguments, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                self._sent[number] = future
                try:
                    messages.send(self._line, number, arguments)
                except ConnectionError:
                    return  # the workers are gone, as `_collect` will find
                except Exception as error:
                    self._sent.pop(number).set_exception(error)

    def _deliver(self, number: int, answer: Any) -> None:
        with self._lock:
            future = self._sent.pop(number)
            self._feed()
        if isinstance(answer, Exception):
            return future.set_exception(answer)
        value, trace = answer
        if trace is None:
            return future.set_result(value)
        value.__cause__ = RuntimeError(f"in a DataLoader worker:\n{trace}")
        future.set_exception(value)

    def _collect(self) -> None:
        watched = [self._line, *(worker.sentinel for worker in self._workers)]
        with suppress(ConnectionError):
            while self._line in multiprocessing.connection.wait(watched) and (
                answer := messages.receive(self._line)
            ):
                self._deliver(*answer)
                del answer  # its batch is the caller's to drop
        with self._lock:
            self._is_over = True
            unsent = [row[2] for row in self._waiting if row[2].set_running_or_notify_cancel()]
            for future in *self._sent.values(), *unsent:
                future.set_exception(BrokenExecutor())

    def stop(self) -> None:
        # Closing would not do, since other children have the socket too.
        self._line.shutdown(socket.SHUT_RDWR)
        deadline = time.monotonic() + GRACE_SECONDS
        for worker in self._workers:
            worker.join(max(deadline - time.monotonic(), 0))
            worker.kill()
            worker.join()

    def __del__(self) -> None:
        self._line.close()


class Processes:
    """They get ``function`` by forking, so it is never pickled."""

    def __init__(self, function: Callable[..., Any], count: int) -> None:
        self._exchange = _Exchange(function, count)
        # Unlike atexit, it also serves a child of multiprocessing, before that joins its own.
        self.stop = multiprocessing.util.Finalize(self, self._exchange.stop, exitpriority=0)

    def submit(self, *arguments: Any) -> Future[Any]:
        return self._exchange.submit(arguments)

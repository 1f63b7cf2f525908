"""Statistics of the arrays inside executors, for finding where training goes wrong."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from . import ndarray as nd
from .base import _as_list
from .ndarray import NDArray


def _root_mean_square(array: NDArray) -> NDArray:
    return nd.norm(array) / math.sqrt(array.size)


def _text(statistics: Any) -> str:
    arrays = _as_list(statistics)
    return "".join(f"{a.asscalar() if a.size == 1 else a.asnumpy()!s}\t" for a in arrays)


class Monitor:
    """Collects a statistic of the outputs, arguments and auxiliary states of executors.

    Args:
        interval: The number of batches between collections.
        stat_func: A function from an array to an array. By default the root mean square.
        pattern: A regular expression that the names of the arrays must match.
        sort: Order the results by name.
        monitor_all: Include the inputs of operators.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval, self.sort, self.monitor_all = interval, sort, monitor_all
        self.stat_func = stat_func or _root_mean_square
        self.re_prog = re.compile(pattern)
        self.step, self.activated = 0, False
        self.exes: list[Any] = []
        self.queue: list[tuple[int, str, Any]] = []

    def _note(self, name: str, array: NDArray) -> None:
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, name, self.stat_func(array)))

    def stat_helper(self, name: bytes, handle: Any) -> None:
        """What an executor calls with each array.

        Args:
            name: Its name, as bytes.
            handle: What ``NDArray(handle)`` makes the array of.
        """
        self._note(name.decode(), NDArray(handle))

    def install(self, exe: Any) -> None:
        """Watch an executor.

        Args:
            exe: The Executor.
        """
        exe.set_monitor_callback(self.stat_helper, self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Call this before each batch."""
        if self.step % self.interval == 0:
            self.queue, self.activated = [], True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """Call this after each batch. Returns (batch, name, statistic as text) for each array."""
        for exe in self.exes if self.activated else ():
            for name, array in (exe.arg_dict | exe.aux_dict).items():
                self._note(name, array)
        rows, self.queue, self.activated = self.queue, [], False
        if self.sort:
            rows.sort(key=lambda row: row[1])
        return [(step, name, _text(statistics)) for step, name, statistics in rows]

    def toc_print(self) -> None:
        """Log what ``toc`` returns."""
        for row in self.toc():
            logging.info("Batch: %7d %-30s %s", *row)

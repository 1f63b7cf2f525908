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
    """Every ``interval`` batches, applies ``stat_func`` to arrays whose names match ``pattern``.

    Those are the operators' outputs, with ``monitor_all`` their inputs too, and the executors'
    arguments and auxiliary states. The default statistic is the root mean square.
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
        """What an executor calls with each array."""
        self._note(name.decode(), NDArray(handle))

    def install(self, exe: Any) -> None:
        """Watch an executor."""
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

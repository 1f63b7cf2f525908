"""Functions that ``fit`` and ``score`` call after each batch or epoch.

The lines that they log keep the form of 1.9.1, since scripts parse them.

Args:
    prefix: What the names of the files start with.
    period: The number of epochs between checkpoints.
    mod: The Module.
    save_optimizer_states: Write a ``.states`` file too.
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ._checkpoints import save_checkpoint
from ._docstrings import explain_functions
from ._typing import FileName


class BatchEndParam(NamedTuple):
    """What a callback is told after a batch.

    Args:
        epoch, nbatch: The numbers of the epoch and of the batch, from 0.
        eval_metric: The metric so far.
        locals: The variables of the caller.
    """

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def every_period(period: int, action: Callable[..., Any]) -> Callable[..., None]:
    """Return an epoch's callback that passes on the number of finished epochs, now and then."""

    def callback(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % max(int(period), 1) == 0:
            action(iter_no + 1, sym, arg, aux)

    return callback


def do_checkpoint(prefix: FileName, period: int = 1) -> Callable[..., None]:
    """Return an ``epoch_end_callback`` that saves the symbol and parameters."""
    return every_period(period, lambda *model: save_checkpoint(prefix, *model))


def module_checkpoint(
    mod: Any, prefix: FileName, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """Return an ``epoch_end_callback`` that has a module save itself."""
    return every_period(
        period, lambda epoch, *_: mod.save_checkpoint(prefix, epoch, save_optimizer_states)
    )


def _scores(param: Any, reset: bool = False) -> list[tuple[str, Any]]:
    if param.eval_metric is None:
        return []
    scores = param.eval_metric.get_name_value()
    if reset:
        param.eval_metric.reset_local()
    return scores


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[Any], None]:
    """Return a ``batch_end_callback`` that logs the metric.

    Args:
        period: The number of batches between lines.
        auto_reset: Have the metric cover only the batches since the last line.
    """

    def callback(param: Any) -> None:
        for score in _scores(param, auto_reset) if param.nbatch % period == 0 else ():
            logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, *score)

    return callback


class Speedometer:
    """A ``batch_end_callback`` that logs the samples a second, and the metric.

    Args:
        batch_size: The number of samples in a batch.
        frequent: The number of batches between lines.
        auto_reset: Have the metric cover only the batches since the last line.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self.init, self.tic, self.last_count = False, 0.0, 0

    def __call__(self, param: BatchEndParam) -> None:
        running = self.init and param.nbatch >= self.last_count
        self.init, self.last_count = True, param.nbatch
        if running and param.nbatch % self.frequent:
            return
        if running:
            self._report(param, time.time() - self.tic)
        self.tic = time.time()

    def _report(self, param: Any, seconds: float) -> None:
        speed = self.frequent * self.batch_size / seconds if seconds else math.inf
        place = f"Iter[{param.epoch}] Batch [{param.nbatch}]"
        if param.eval_metric is not None:
            first = param.nbatch - self.frequent if self.auto_reset else 0
            place = f"Epoch[{param.epoch}] Batch [{first}-{param.nbatch}]"
        scores = "".join(f"\t{name}={value:f}" for name, value in _scores(param, self.auto_reset))
        logging.info("%s\tSpeed: %.2f samples/sec%s", place, speed, scores)


class ProgressBar:
    """A ``batch_end_callback`` that logs a bar.

    Args:
        total: The number of batches after which it is full.
        length: Its width in characters.
    """

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        bar = ("=" * round(self.bar_len * param.nbatch / self.total)).ljust(self.bar_len, "-")
        logging.info("[%s] %d%%\r", bar, math.ceil(100 * param.nbatch / self.total))


class LogValidationMetricsCallback:
    """An ``eval_end_callback`` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for score in _scores(param):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, *score)


explain_functions(globals())

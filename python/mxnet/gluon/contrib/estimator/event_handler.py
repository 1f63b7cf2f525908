"""The handlers that every training has, and the names of all others."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ....base import _as_list
from ....metric import Loss
from .checkpoints import CheckpointHandler
from .events import (  # noqa: F401
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    EventHandler,
    TrainBegin,
    TrainEnd,
    _check_event_handlers,
)
from .improvement import EarlyStoppingHandler
from .utils import _check_metrics

if TYPE_CHECKING:
    from ....metric import EvalMetric
    from .estimator import Estimator

__all__ = [
    "BatchBegin",
    "BatchEnd",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "EpochBegin",
    "EpochEnd",
    "GradientUpdateHandler",
    "LoggingHandler",
    "MetricHandler",
    "StoppingHandler",
    "TrainBegin",
    "TrainEnd",
    "ValidationHandler",
]


class StoppingHandler(TrainBegin, BatchEnd, EpochEnd):
    """Ends the training after so many epochs or batches. ``fit`` replaces both by its own.

    Args:
        max_epoch: The number of epochs.
        max_batch: The number of batches.
    """

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch, self.max_batch = max_epoch, max_batch
        self.current_epoch = self.current_batch = 0
        self.stop_training = False

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        StoppingHandler.__init__(self, estimator.max_epoch, estimator.max_batch)

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        self.current_batch += 1
        self.stop_training |= self.current_batch == self.max_batch
        return self.stop_training

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        self.current_epoch += 1
        self.stop_training |= self.current_epoch == self.max_epoch
        return self.stop_training


class GradientUpdateHandler(BatchEnd):
    """Has the trainer take a step after each batch.

    Args:
        priority: Handlers with lower ones are called first.
    """

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        estimator.trainer.step(sum(len(losses) for losses in _as_list(kwargs["loss"])))


class MetricHandler(EpochBegin, BatchEnd):
    """Resets metrics before each epoch, and updates them after each batch.

    Args:
        metrics: A metric, or a list of them.
        priority: Handlers with lower ones are called first.
    """

    def __init__(self, metrics: EvalMetric | Sequence[EvalMetric], priority: float = -1000) -> None:
        self.metrics, self.priority = _check_metrics(metrics), priority

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.reset()

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.update(kwargs["label"], kwargs["loss" if isinstance(metric, Loss) else "pred"])


class ValidationHandler(TrainBegin, BatchEnd, EpochEnd):
    """Validates every so many epochs or batches.

    Args:
        val_data: A DataLoader.
        eval_fn: What to call, usually the estimator's ``evaluate``.
        epoch_period: The epochs between validations, or None.
        batch_period: The batches between validations, or None.
        priority: Handlers with lower ones are called first.
        event_handlers: Passed to ``eval_fn``.
    """

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., Any],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: EventHandler | Sequence[EventHandler] | None = None,
    ) -> None:
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, event_handlers
        self.epoch_period, self.batch_period, self.priority = epoch_period, batch_period, priority
        self.current_epoch = self.current_batch = 0

    def _validate_if_due(self, estimator: Any, count: int, period: int | None) -> None:
        if period and count % period == 0:
            options = {"batch_axis": estimator.batch_axis, "event_handlers": self.event_handlers}
            self.eval_fn(val_data=self.val_data, **options)

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_batch += 1
        self._validate_if_due(estimator, self.current_batch, self.batch_period)

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_epoch += 1
        self._validate_if_due(estimator, self.current_epoch, self.epoch_period)


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Logs times and metrics after each epoch, in the form of 1.9.1, which scripts parse.

    Args:
        log_interval: "epoch", or a number of batches after which to log as well.
        metrics: The metrics to show.
        priority: Handlers with lower ones are called first.
    """

    def __init__(
        self,
        log_interval: int | str = "epoch",
        metrics: EvalMetric | Sequence[EvalMetric] | None = None,
        priority: float = math.inf,
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise ValueError(f"log_interval is 'epoch' or a number of batches: {log_interval!r}")
        self.log_interval, self.priority = log_interval, priority
        self.metrics = _check_metrics(metrics)
        self._restart()

    def _restart(self) -> None:
        self.current_epoch = self.batch_index = self.processed_samples = 0
        self.log_interval_time = 0.0

    def _scores(self) -> str:
        pairs = (pair for metric in self.metrics for pair in metric.get_name_value())
        return ", ".join(f"{name}: {value:.4f}" for name, value in pairs)

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self._restart()
        self.train_start, trainer = time.time(), estimator.trainer
        estimator.logger.info(
            "Training begin: using optimizer %s with current learning rate %.4f ",
            type(trainer.optimizer).__name__,
            trainer.learning_rate,
        )
        unit = "epochs" if estimator.max_epoch else "batches"
        estimator.logger.info("Train for %d %s.", estimator.max_epoch or estimator.max_batch, unit)

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        extent = f"{int(time.time() - self.train_start)}s with {self.current_epoch} epochs"
        estimator.logger.info("Train finished using total %s. %s", extent, self._scores())

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.epoch_start = time.time()
        if any("training" in metric.name for metric in self.metrics):
            progress = self.current_epoch, estimator.trainer.learning_rate
            estimator.logger.info("[Epoch %d] Begin, current learning rate: %.4f", *progress)
        else:
            estimator.logger.info("Validation Begin")

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        line = f"[Epoch {self.current_epoch}] Finished in {time.time() - self.epoch_start:.3f}s"
        estimator.logger.info("%s", f"{line}, {self._scores()}".removesuffix(", "))
        self.current_epoch, self.batch_index = self.current_epoch + 1, 0

    def batch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.batch_start = time.time()

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self.processed_samples += len(kwargs["batch"][0])
            self.log_interval_time += time.time() - self.batch_start
            if self.batch_index % self.log_interval == 0:
                estimator.logger.info(
                    "[Epoch %d][Batch %d][Samples %d] time/interval: %.3fs %s",
                    self.current_epoch,
                    self.batch_index,
                    self.processed_samples,
                    self.log_interval_time,
                    self._scores(),
                )
                self.log_interval_time = 0.0
        self.batch_index += 1

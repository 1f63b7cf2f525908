"""Watching a metric for improvement."""

from __future__ import annotations

import math
import re
import warnings
from typing import TYPE_CHECKING, Any

from ....metric import EvalMetric
from .events import EpochEnd, TrainBegin, TrainEnd

if TYPE_CHECKING:
    from .estimator import Estimator

_LOWER_IS_BETTER = re.compile("loss|error|entropy|perplexity|mae|mse", re.IGNORECASE)


def direction_of(monitor: Any, mode: str) -> int:
    """Return 1 if a higher value of the metric is better, and -1 if a lower one is."""
    if not isinstance(monitor, EvalMetric):
        raise ValueError(f"monitor must be one of the estimator's metrics, not {monitor!r}")
    if mode not in ("auto", "min", "max"):
        raise ValueError(f"mode must be 'auto', 'min' or 'max', not {mode!r}")
    lower = mode == "min" or (mode == "auto" and _LOWER_IS_BETTER.search(monitor.name))
    return -1 if lower else 1


def current_value(monitor: EvalMetric) -> float | None:
    name, value = monitor.get()
    if not math.isnan(value):
        return value
    message = f"{name!r} has no value: is it one of the estimator's train_metrics or val_metrics?"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return None


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Ends the training once a metric has stopped improving.

    Args:
        monitor: One of the estimator's ``train_metrics`` or ``val_metrics``.
        min_delta: By how much a value must beat the best so far to count.
        patience: The number of epochs without improvement after which to stop.
        mode: Whether the "min" or the "max" is best, or "auto" to tell from the metric's name.
        baseline: A value to count as the best at the start.
    """

    def __init__(
        self,
        monitor: EvalMetric,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self._direction = direction_of(monitor, mode)
        self.monitor, self.min_delta = monitor, min_delta
        self.patience, self.baseline = patience, baseline
        self.train_begin(None)

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.wait = self.stopped_epoch = self.current_epoch = 0
        self.stop_training = False
        self.best = -self._direction * math.inf if self.baseline is None else self.baseline

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        if (value := current_value(self.monitor)) is not None:
            if (value - self.best) * self._direction > self.min_delta:
                self.best, self.wait = value, 0
            else:
                self.wait += 1
                if self.wait >= self.patience:
                    self.stopped_epoch, self.stop_training = self.current_epoch, True
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if self.stop_training:
            message = "[Epoch %d] Stopped early, since %s no longer improves"
            estimator.logger.info(message, self.stopped_epoch, self.monitor.name)

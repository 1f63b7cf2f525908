"""Saving and resuming a training."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...._files import together
from ...._typing import FileName
from .events import BatchEnd, EpochEnd, TrainBegin
from .improvement import current_value, direction_of

if TYPE_CHECKING:
    from .estimator import Estimator


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves the parameters and the trainer's states every so many epochs or batches.

    The files are ``<model_prefix>-epoch<e>batch<b>.params`` and ``.states``.

    Args:
        model_dir: Their folder, which is made if need be.
        model_prefix: What their names start with.
        monitor: The metric that ``save_best`` goes by.
        verbose: If not 0, log each file that is written.
        save_best: Also keep the best files so far, as ``<model_prefix>-best``.
        mode: Whether the "min" or the "max" is best, or "auto" to tell from the metric's name.
        epoch_period: The epochs between checkpoints, or None.
        batch_period: The batches between checkpoints, or None.
        max_checkpoints: How many of the latest are kept.
        resume_from_checkpoint: Go on from the newest files in the folder.
    """

    def __init__(
        self,
        model_dir: FileName,
        model_prefix: str = "model",
        monitor: Any = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        self._direction = direction_of(monitor, mode) if save_best else 1
        self.model_dir, self.model_prefix, self.verbose = model_dir, model_prefix, verbose
        self.monitor, self.save_best = monitor, save_best
        self.epoch_period, self.batch_period = epoch_period, batch_period
        self.max_checkpoints, self.resume_from_checkpoint = max_checkpoints, resume_from_checkpoint
        self.saved_checkpoints: list[str] = []
        self.current_epoch = self.current_batch = 0
        Path(model_dir).mkdir(parents=True, exist_ok=True)

    def _files(self, stem: str) -> tuple[Path, Path]:
        return Path(self.model_dir, f"{stem}.params"), Path(self.model_dir, f"{stem}.states")

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0
        self.trained_epoch, self.trained_batch = -1, 0
        self.best = -self._direction * math.inf
        if self.resume_from_checkpoint:
            self._resume_from_checkpoint(estimator)

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        graph = getattr(estimator.net, "_cached_graph", None)
        if self.current_batch == 0 and graph:
            graph[1].save(Path(self.model_dir, f"{self.model_prefix}-symbol.json"))
        if self.batch_period and (self.current_batch + 1) % self.batch_period == 0:
            self._save_checkpoint(estimator)
        self.current_batch += 1

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if self.epoch_period and (self.current_epoch + 1) % self.epoch_period == 0:
            self._save_checkpoint(estimator)
        self.current_epoch += 1

    def _write(self, estimator: Any, stem: str) -> None:
        params, states = self._files(stem)
        with together(params, states):
            estimator.net.save_parameters(params)
            estimator.trainer.save_states(states)
        if self.verbose:
            estimator.logger.info("[Epoch %d] Saved %s", self.current_epoch, params)

    def _save_checkpoint(self, estimator: Any) -> None:
        epoch = self.trained_epoch + 1 + self.current_epoch
        stem = f"{self.model_prefix}-epoch{epoch}batch{self.trained_batch + self.current_batch}"
        self._write(estimator, stem)
        self.saved_checkpoints = [*(old for old in self.saved_checkpoints if old != stem), stem]
        while len(self.saved_checkpoints) > self.max_checkpoints:
            for path in self._files(self.saved_checkpoints.pop(0)):
                path.unlink(missing_ok=True)
        value = current_value(self.monitor) if self.save_best else None
        if value is not None and (value - self.best) * self._direction > 0:
            self.best = value
            self._write(estimator, f"{self.model_prefix}-best")

    def _resume_from_checkpoint(self, estimator: Any) -> None:
        pattern = re.compile(rf"{re.escape(self.model_prefix)}-epoch(\d+)batch(\d+)\.params")
        matches = filter(None, (pattern.fullmatch(p.name) for p in Path(self.model_dir).iterdir()))
        saved = sorted((int(m[1]), int(m[2]), m[0].removesuffix(".params")) for m in matches)
        if not saved:
            return estimator.logger.info("No checkpoint in %s: starting afresh", self.model_dir)
        epoch, batch, stem = saved[-1]
        limit, done = ("max_epoch", epoch + 1) if estimator.max_epoch else ("max_batch", batch + 1)
        if (remaining := getattr(estimator, limit) - done) <= 0:
            raise ValueError(
                f"{stem} has reached the {limit} of {getattr(estimator, limit)} already. "
                "To train afresh, pass resume_from_checkpoint=False."
            )
        params, states = self._files(stem)
        estimator.net.load_parameters(params, ctx=estimator.context)
        estimator.trainer.load_states(states)
        setattr(estimator, limit, remaining)
        self.trained_epoch, self.trained_batch = epoch, batch
        estimator.logger.info("Resumed from %s", params)

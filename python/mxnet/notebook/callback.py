"""Callbacks of ``fit`` that keep its metrics as tables."""

import datetime
import time
from typing import Any

import pandas as pd

from .charts import *  # noqa: F403


class PandasLogger:
    """Keeps a row for every ``frequent`` training batches, each evaluation and each epoch."""

    def __init__(self, batch_size: int, frequent: int = 50) -> None:
        self.batch_size, self.frequent = batch_size, frequent
        self._rows: dict[str, list[dict[str, Any]]] = {"train": [], "eval": [], "epoch": []}
        self._started = self._last_row = self._last_epoch = time.monotonic()

    @property
    def all_dataframes(self) -> dict[str, Any]:
        return {name: pd.DataFrame(rows) for name, rows in self._rows.items()}

    train_df = property(lambda self: pd.DataFrame(self._rows["train"]))
    eval_df = property(lambda self: pd.DataFrame(self._rows["eval"]))
    epoch_df = property(lambda self: pd.DataFrame(self._rows["epoch"]))

    def elapsed(self) -> datetime.timedelta:
        """Return the time since the logger was made."""
        return datetime.timedelta(seconds=time.monotonic() - self._started)

    def append_metrics(self, metrics: dict[str, Any], df_name: str) -> None:
        """Add a row to the table "train", "eval" or "epoch"."""
        self._rows[df_name].append(metrics)

    def _add_scores(self, param: Any, table: str) -> None:
        before, self._last_row = self._last_row, time.monotonic()
        speed = self.frequent / (self._last_row - before)
        row = dict(param.eval_metric.get_name_value()) if param.eval_metric else {}
        if param.eval_metric:
            param.eval_metric.reset_local()
        row |= {"batches_per_sec": speed, "records_per_sec": speed * self.batch_size}
        row |= {"elapsed": self.elapsed(), "minibatch_count": param.nbatch, "epoch": param.epoch}
        self.append_metrics(row, table)

    def train_cb(self, param: Any) -> None:
        if param.nbatch % self.frequent == 0:
            self._add_scores(param, "train")

    def eval_cb(self, param: Any) -> None:
        self._add_scores(param, "eval")

    def epoch_cb(self, *_: Any) -> None:
        before, self._last_epoch = self._last_epoch, time.monotonic()
        length = datetime.timedelta(seconds=self._last_epoch - before)
        self.append_metrics({"elapsed": self.elapsed(), "epoch_time": length}, "epoch")

    def callback_args(self) -> dict[str, Any]:
        """Return the keywords that make ``fit`` call this logger."""
        callbacks = {"batch": self.train_cb, "eval": self.eval_cb, "epoch": self.epoch_cb}
        return {f"{event}_end_callback": callback for event, callback in callbacks.items()}


def args_wrapper(*args: Any) -> dict[str, list[Any]]:
    """Join the ``callback_args`` of several objects."""
    joined: dict[str, list[Any]] = {}
    for each in args:
        for keyword, callback in each.callback_args().items():
            joined.setdefault(keyword, []).append(callback)
    return joined

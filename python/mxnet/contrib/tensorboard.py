"""Metrics for TensorBoard."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .._typing import FileName

if TYPE_CHECKING:
    from ..callback import BatchEndParam

_WRITERS = ("mxboard", "tensorboardX")


def _summary_writer(folder: Any) -> Any:
    for package in _WRITERS:
        try:
            return importlib.import_module(package).SummaryWriter(folder)
        except ModuleNotFoundError as error:
            if error.name != package:
                raise
    raise ImportError("LogMetricsCallback needs a writer of events: pip install tensorboardX")


class LogMetricsCallback:
    """A callback of ``fit`` that logs each metric against the epoch, for TensorBoard.

    Args:
        logging_dir: The folder of the event files.
        prefix: What the metrics' names get in front.
    """

    def __init__(self, logging_dir: FileName, prefix: str | None = None) -> None:
        self.prefix, self.summary_writer = prefix, _summary_writer(logging_dir)

    def __call__(self, param: BatchEndParam) -> None:
        for name, value in param.eval_metric.get_name_value() if param.eval_metric else ():
            tag = name if self.prefix is None else f"{self.prefix}-{name}"
            self.summary_writer.add_scalar(tag, value, global_step=param.epoch)

"""Checks of the metrics that an Estimator and its handlers are given."""

from typing import Any

from ....base import _as_list
from ....metric import CompositeEvalMetric, EvalMetric


def _check_metrics(metrics: Any) -> list[EvalMetric]:
    """Return a flat list."""
    found: list[EvalMetric] = []
    for metric in () if metrics is None else _as_list(metrics):
        if not isinstance(metric, EvalMetric):
            raise ValueError(f"a metric must be an object of mx.metric, not {metric!r}")
        found += (
            _check_metrics(metric.metrics) if isinstance(metric, CompositeEvalMetric) else [metric]
        )
    return found


def _check_handler_metric_ref(handler: Any, known_metrics: list[EvalMetric]) -> None:
    """Refuse a handler whose metrics nothing would update."""
    for name, value in vars(handler).items():
        for metric in _as_list(value) if "metric" in name else ():
            if isinstance(metric, EvalMetric) and metric not in known_metrics:
                raise ValueError(
                    f"{type(handler).__name__} has the metric {metric.name!r}, which the estimator "
                    "does not. Take it from the estimator's train_metrics or val_metrics."
                )

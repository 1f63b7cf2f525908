"""The training loop."""

from __future__ import annotations

import copy
import logging
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...._docstrings import shares_arguments
from ....base import _as_list
from ....context import Context, cpu, gpu, num_gpus
from ....initializer import InitializerLike
from ....metric import Accuracy, EvalMetric
from ....metric import Loss as LossMetric
from ...data import DataLoader
from ...loss import Loss, SoftmaxCrossEntropyLoss
from ...trainer import Trainer
from . import events
from .batch_processor import BatchProcessor
from .event_handler import (
    GradientUpdateHandler,
    LoggingHandler,
    MetricHandler,
    StoppingHandler,
    ValidationHandler,
)
from .utils import _check_handler_metric_ref, _check_metrics

if TYPE_CHECKING:
    from ...block import Block
    from .events import EventHandler

_EVENTS = (
    events.TrainBegin,
    events.EpochBegin,
    events.BatchBegin,
    events.BatchEnd,
    events.EpochEnd,
    events.TrainEnd,
)


def _checked(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"Estimator: {name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def _checked_contexts(context: Any) -> list[Context]:
    gpus = num_gpus()
    if not context and gpus > 1:
        warnings.warn(f"only the first of {gpus} GPUs is used; see context", stacklevel=3)
    contexts = _as_list(context or (gpu() if gpus else cpu()))
    for ctx in contexts:
        if _checked("context", ctx, Context).device_type == "gpu" and ctx.device_id >= gpus:
            raise AssertionError(f"Estimator: there is no {ctx}, among {gpus} GPUs")
    return list(contexts)


class Estimator:
    """Trains and evaluates a network.

    Args:
        net: The block to train.
        loss: A ``gluon.loss.Loss``.
        train_metrics: A metric or a list. By default the loss, with the accuracy for a softmax.
        val_metrics: Those of validation. By default copies of ``train_metrics``.
        initializer: For a network that has no values yet.
        trainer: By default SGD at a rate of 0.001.
        context: A device or a list. By default the first GPU, or else the CPU.
        val_net: The block to validate, if not ``net``.
        val_loss: The loss of validation, if not ``loss``.
        batch_processor: A BatchProcessor, for batches that are not (data, label).
    """

    logger: Any = None

    def __init__(
        self,
        net: Any,
        loss: Loss,
        train_metrics: EvalMetric | Sequence[EvalMetric] | None = None,
        val_metrics: EvalMetric | Sequence[EvalMetric] | None = None,
        initializer: InitializerLike | None = None,
        trainer: Trainer | None = None,
        context: Any = None,
        val_net: Block | None = None,
        val_loss: Loss | None = None,
        batch_processor: BatchProcessor | None = None,
    ) -> None:
        self.net, self.val_net = net, net if val_net is None else val_net
        self.loss = _checked("loss", loss, Loss)
        self.val_loss = _checked("val_loss", val_loss or loss, Loss)
        self._name_metrics(_check_metrics(train_metrics), _check_metrics(val_metrics))
        self.batch_processor = _checked(
            "batch_processor", batch_processor or BatchProcessor(), BatchProcessor
        )
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(logging.StreamHandler(sys.stdout))
        self.context = _checked_contexts(context)
        self._initialize(initializer)
        if trainer is None:
            warnings.warn("No trainer specified: using SGD at a rate of 0.001", stacklevel=2)
            trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
        self.trainer = _checked("trainer", trainer, Trainer)

    def _name_metrics(self, training: list[EvalMetric], validation: list[EvalMetric]) -> None:
        if not training:
            training = [Accuracy()] if isinstance(self.loss, SoftmaxCrossEntropyLoss) else []
            training.append(LossMetric(self.loss.name.rstrip("0123456789")))
        self._train_metrics, self._val_metrics = training, validation or copy.deepcopy(training)
        for stage, metrics in (("training", training), ("validation", self._val_metrics)):
            for metric in metrics:
                own = metric.name.removeprefix("training ").removeprefix("validation ")
                metric.name = f"{stage} {own}"

    def _is_initialized(self) -> bool:
        parameters = self.net.collect_params().values()
        return all(p._data is not None or p._deferred_init for p in parameters)

    def _initialize(self, initializer: Any) -> None:
        if not self._is_initialized():
            self.net.initialize(*([initializer] if initializer else []), ctx=self.context)
        elif initializer:
            warnings.warn(
                "Network already fully initialized, so the initializer is not used. To start "
                "afresh, call net.initialize with force_reinit=True.",
                stacklevel=3,
            )

    @property
    def train_metrics(self) -> list[EvalMetric]:
        """The metrics that ``fit`` updates."""
        return self._train_metrics

    @property
    def val_metrics(self) -> list[EvalMetric]:
        """The metrics that ``evaluate`` updates."""
        return self._val_metrics

    def _completed(self, given: Any, defaults: list[Any]) -> list[Any]:
        """The given handlers, and each default of whose kind there is none, in calling order."""
        handlers = events._check_event_handlers(given)
        for handler in handlers:
            _check_handler_metric_ref(handler, self.train_metrics + self.val_metrics)
        handlers += [d for d in defaults if not any(isinstance(h, type(d)) for h in handlers)]
        return sorted(handlers, key=lambda handler: getattr(handler, "priority", 0))

    def _prepare_default_handlers(self, val_data: Any, event_handlers: Any) -> list[Any]:
        defaults = [GradientUpdateHandler(), MetricHandler(self.train_metrics)]
        if val_data is not None:
            defaults.append(ValidationHandler(val_data, self.evaluate))
        defaults += [StoppingHandler(self.max_epoch, self.max_batch)]
        return self._completed(
            event_handlers, [*defaults, LoggingHandler(metrics=self.train_metrics)]
        )

    def _prepare_default_validation_handlers(self, event_handlers: Any) -> list[Any]:
        defaults = [MetricHandler(self.val_metrics), LoggingHandler(metrics=self.val_metrics)]
        return self._completed(event_handlers, defaults)

    def _categorize_handlers(self, event_handlers: list[Any]) -> tuple[list[Any], ...]:
        """For each event, in the order in which they happen, the handlers that hear of it."""
        return tuple([h for h in event_handlers if isinstance(h, event)] for event in _EVENTS)

    def _run_epoch(self, data: DataLoader, process: Any, batch_axis: int, handlers: Any) -> bool:
        """Return whether a handler wants the training to end."""
        _, epoch_begin, batch_begin, batch_end, epoch_end, _ = handlers
        for handler in epoch_begin:
            handler.epoch_begin(self)
        for batch in data:
            for handler in batch_begin:
                handler.batch_begin(self, batch=batch)
            _, label, pred, loss = process(self, batch, batch_axis)
            results = {"batch": batch, "pred": pred, "label": label, "loss": loss}
            verdicts = [handler.batch_end(self, **results) for handler in batch_end]
            if any(verdicts):
                break
        verdicts = [handler.epoch_end(self) for handler in epoch_end]
        return any(verdicts)

    def evaluate(
        self,
        val_data: DataLoader,
        batch_axis: int = 0,
        event_handlers: EventHandler | Sequence[EventHandler] | None = None,
    ) -> None:
        """Update ``val_metrics`` over one pass through the data.

        Args:
            val_data: A DataLoader.
            batch_axis: The axis along which batches are split among the devices.
            event_handlers: More handlers. Each replaces the default one of its kind.
        """
        _checked("val_data", val_data, DataLoader)
        handlers = self._categorize_handlers(
            self._prepare_default_validation_handlers(event_handlers)
        )
        for metric in self.val_metrics:
            metric.reset()
        self._run_epoch(val_data, self.batch_processor.evaluate_batch, batch_axis, handlers)

    @shares_arguments(evaluate)
    def fit(
        self,
        train_data: DataLoader,
        val_data: DataLoader | None = None,
        epochs: int | None = None,
        event_handlers: EventHandler | Sequence[EventHandler] | None = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Train for a number of either ``epochs`` or ``batches``, validating after each epoch.

        Args:
            train_data: A DataLoader.
            val_data: A DataLoader to validate on, or None.
            epochs: The number of passes over the data.
            batches: The number of batches, in place of ``epochs``.
        """
        _checked("train_data", train_data, DataLoader)
        if bool(epochs) == bool(batches) or (epochs or batches or 0) < 0:
            raise ValueError(f"fit takes a number of epochs or of batches: {epochs=}, {batches=}")
        self.max_epoch, self.max_batch, self.batch_axis = epochs, batches, batch_axis
        handlers = self._categorize_handlers(
            self._prepare_default_handlers(val_data, event_handlers)
        )
        for handler in handlers[0]:
            handler.train_begin(self)
        while not self._run_epoch(train_data, self.batch_processor.fit_batch, batch_axis, handlers):
            pass
        for handler in handlers[-1]:
            handler.train_end(self)

"""The events of training. A handler derives from the class of each that it wants to hear of."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...._docstrings import shares_arguments
from ....base import _as_list

if TYPE_CHECKING:
    from .estimator import Estimator


class EventHandler:
    """The base of handlers. They are called in the order of their ``priority``, by default 0."""


def _check_event_handlers(handlers: Any) -> list[Any]:
    found = [] if handlers is None else list(_as_list(handlers))
    if not all(isinstance(handler, EventHandler) for handler in found):
        raise ValueError(f"event_handlers must derive from EventHandler, but are {handlers}")
    return found


class TrainBegin(EventHandler):
    """Hears of the start of ``fit``."""

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called before the first epoch.

        Args:
            estimator: The Estimator that is running.
            *args: None at present.
            **kwargs: What else the event tells.
        """


class TrainEnd(EventHandler):
    """Hears of the end of ``fit``."""

    @shares_arguments(TrainBegin.train_begin)
    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called after the last epoch."""


class EpochBegin(EventHandler):
    """Hears of the start of each pass over the data."""

    @shares_arguments(TrainBegin.train_begin)
    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called before the first batch."""


class EpochEnd(EventHandler):
    """Hears of the end of each pass over the data."""

    @shares_arguments(TrainBegin.train_begin)
    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called after the last batch. A true result ends the training."""


class BatchBegin(EventHandler):
    """Hears of each batch before it is used."""

    @shares_arguments(TrainBegin.train_begin)
    def batch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called with the keyword ``batch``."""


class BatchEnd(EventHandler):
    """Hears of each batch after it is used."""

    @shares_arguments(TrainBegin.train_begin)
    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called with ``batch``, ``pred``, ``label`` and ``loss``. A true result ends the epoch."""

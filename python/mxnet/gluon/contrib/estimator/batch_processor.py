"""What an Estimator does with one batch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .... import autograd
from ...._docstrings import shares_arguments
from ...utils import split_and_load

if TYPE_CHECKING:
    from .estimator import Estimator

Lists = tuple[list[Any], list[Any], list[Any], list[Any]]


class BatchProcessor:
    """Runs a model on a batch of (data, label). A subclass serves other kinds of batch.

    Both methods return the data, labels, predictions and losses, each as a list over the devices.
    """

    def _get_data_and_label(self, batch: Any, ctx: Any, batch_axis: int = 0) -> tuple[Any, Any]:
        return split_and_load(batch[0], ctx, batch_axis), split_and_load(batch[1], ctx, batch_axis)

    def _run(self, net: Any, loss: Any, data: Any, labels: Any) -> Lists:
        predictions = list(map(net, data))
        return data, labels, predictions, list(map(loss, predictions, labels))

    def evaluate_batch(self, estimator: Estimator, val_batch: Any, batch_axis: int = 0) -> Lists:
        """Run the validation network and loss.

        Args:
            estimator: Has the network, the loss and the devices.
            val_batch: What the loader gave.
            batch_axis: The axis along which it is split among the devices.
        """
        parts = self._get_data_and_label(val_batch, estimator.context, batch_axis)
        return self._run(estimator.val_net, estimator.val_loss, *parts)

    @shares_arguments(evaluate_batch)
    def fit_batch(self, estimator: Estimator, train_batch: Any, batch_axis: int = 0) -> Lists:
        """Run the network and the loss, and compute the gradients.

        Args:
            train_batch: What the loader gave.
        """
        parts = self._get_data_and_label(train_batch, estimator.context, batch_axis)
        with autograd.record():
            results = self._run(estimator.net, estimator.loss, *parts)
        autograd.backward(results[-1])
        return results

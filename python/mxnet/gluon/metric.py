"""The metrics of MXNet 2.0. Unlike those of ``mx.metric``, all weigh each sample alike."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy

from .. import metric as classic
from .._docstrings import shares_arguments
from ..metric import (  # noqa: F401
    PCC,
    Accuracy,
    CustomMetric,
    EvalMetric,
    Loss,
    Names,
    TopKAccuracy,
    Torch,
    Values,
    _chosen,
    _Pooled,
    _Summed,
    alias,
    check_label_shapes,
    np,
    register,
)

if TYPE_CHECKING:
    from ..ndarray import NDArray


@shares_arguments(classic.create)
def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """Make a metric, with the classes of this module where it has the name."""
    if isinstance(metric, list):
        return CompositeEvalMetric([create(part, *args, **kwargs) for part in metric])
    if isinstance(metric, str) and metric.lower() in _BY_NAME:
        return _BY_NAME[metric.lower()](*args, **kwargs)
    return classic.create(metric, *args, **kwargs)


class CompositeEvalMetric(classic.CompositeEvalMetric):
    """Several metrics of the same batches. ``get`` returns two lists.

    Args:
        *args: ``name``, ``output_names`` and ``label_names``.
    """

    def __init__(self, metrics: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(map(create, metrics or ()), *args, **kwargs)

    def add(self, metric: Any) -> None:
        super().add(create(metric))


class MSE(classic._Regression):
    """The mean squared error."""

    _power = 2

    def __init__(
        self, name: str | None = None, output_names: Names = None, label_names: Names = None
    ) -> None:
        builtin = next(base for base in type(self).__mro__ if base.__module__ == __name__)
        super().__init__(name or builtin.__name__.lower(), output_names, label_names)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        errors = pred.astype(numpy.float64) - label.reshape(pred.shape)
        return (abs(errors) ** self._power).mean() * len(label), len(label)


class MAE(MSE):
    """The mean absolute error."""

    _power = 1


class RMSE(MSE):
    """The root of the mean squared error."""

    def _score(self, total: Any, count: Any) -> Any:
        return math.sqrt(super()._score(total, count))


class CrossEntropy(_Summed):
    """The mean of ``-log(p + eps)``, where ``p`` is the probability given to the label.

    Args:
        eps: Keeps the logarithm finite.
        ignore_label: A label that does not count, such as that of padding, or None.
        axis: The axis of the classes.
        from_logits: The predictions are scores for a softmax. Otherwise they are probabilities.
    """

    _name = "cross-entropy"

    def __init__(
        self,
        eps: float = 1e-12,
        ignore_label: int | None = None,
        axis: int = -1,
        from_logits: bool = False,
        name: str | None = None,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.eps, self.ignore_label, self.axis, self.from_logits = (
            eps,
            ignore_label,
            axis,
            from_logits,
        )
        settings = {
            "eps": eps,
            "ignore_label": ignore_label,
            "axis": axis,
            "from_logits": from_logits,
        }
        super().__init__(name or self._name, output_names, label_names, **settings)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        if self.from_logits:
            pred = numpy.exp(pred - pred.max(self.axis, keepdims=True), dtype=numpy.float64)
            pred /= pred.sum(self.axis, keepdims=True)
        counted = label != self.ignore_label
        chosen = _chosen(numpy.where(counted, label, 0), pred, self.axis)[counted.ravel()]
        return -numpy.log(chosen + self.eps).sum(), chosen.size


class Perplexity(CrossEntropy):
    """The exponential of CrossEntropy."""

    _name = "perplexity"

    def _score(self, total: Any, count: Any) -> Any:
        return math.exp(super()._score(total, count))


class BinaryAccuracy(_Summed):
    """The share of right answers, for the labels 0 and 1.

    Args:
        threshold: A prediction above it stands for 1.
    """

    def __init__(
        self,
        name: str = "binary_accuracy",
        output_names: Names = None,
        label_names: Names = None,
        threshold: float | NDArray = 0.5,
    ) -> None:
        self.threshold = threshold
        super().__init__(name, output_names, label_names, threshold=threshold)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        guess = pred > numpy.asarray(self.threshold)
        return numpy.count_nonzero(guess == label.reshape(guess.shape)), guess.size


class Fbeta(_Pooled):
    """A weighted harmonic mean of precision and recall.

    Args:
        class_type: "binary", "multiclass" or "multilabel".
        beta: Recall counts ``beta ** 2`` times as much as precision.
        threshold: A prediction above it stands for 1, except in "multiclass".
        average: "micro" pools the classes, "macro" is the mean of their scores, and None gives each
            one's.
    """

    def __init__(
        self,
        name: str = "fbeta",
        output_names: Names = None,
        label_names: Names = None,
        class_type: str = "binary",
        beta: float = 1,
        threshold: float | NDArray = 0.5,
        average: str | None = "micro",
    ) -> None:
        if class_type not in ("binary", "multiclass", "multilabel"):
            raise ValueError(f"class_type is binary, multiclass or multilabel, not {class_type!r}")
        self.class_type, self.beta, self.threshold = class_type, beta, threshold
        self._across_classes = average
        super().__init__(name, output_names, label_names, "micro")

    def _statistics(self, label: Values, pred: Values) -> Any:
        if self.class_type == "multiclass":
            classes = numpy.arange(pred.shape[-1])
            truth, guess = (
                label.reshape(-1, 1) == classes,
                pred.argmax(-1).reshape(-1, 1) == classes,
            )
        elif self.class_type == "multilabel":
            truth, guess = label == 1, pred > numpy.asarray(self.threshold)
        else:
            truth, guess = (x.reshape(-1, 1) for x in _binary(label, pred, self.threshold))
        return numpy.array([truth & guess, ~truth & guess, truth & ~guess]).sum(1)

    def _evaluate(self, statistics: Any) -> Any:
        pools = self._across_classes == "micro"
        hits, false_alarms, misses = statistics.sum(1) if pools else statistics
        weighted = (1 + self.beta**2) * hits
        scores = weighted / numpy.maximum(weighted + false_alarms + self.beta**2 * misses, 1e-12)
        return scores if self._across_classes is None else float(scores.mean())


class F1(Fbeta):
    """Fbeta with precision and recall counting alike."""

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        class_type: str = "binary",
        threshold: float | NDArray = 0.5,
        average: str | None = "micro",
    ) -> None:
        super().__init__(name, output_names, label_names, class_type, 1, threshold, average)


def _binary(label: Values, pred: Values, threshold: Any) -> tuple[Values, Values]:
    """A prediction is the probability of class 1, or those of both classes."""
    if pred.size not in (label.size, 2 * label.size) or not numpy.isin(label, (0, 1)).all():
        raise ValueError(
            f"expected two classes, but got labels {numpy.unique(label)} and scores {pred.shape}"
        )
    return label.ravel() == 1, pred.reshape(label.size, -1)[:, -1] > threshold


class MCC(classic.MCC):
    """Matthews' correlation between two classes and their predictions."""

    def __init__(
        self, name: str = "mcc", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")

    def _statistics(self, label: Values, pred: Values) -> Any:
        return classic._confusion(*_binary(label, pred, 0.5), 2)


class PearsonCorrelation(classic.PearsonCorrelation):
    """The linear correlation between labels and predictions."""

    def __init__(
        self, name: str = "pearsonr", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")


class MeanCosineSimilarity(_Summed):
    """The mean cosine between labels and predictions, which are vectors along the last axis.

    Args:
        eps: The least product of lengths to divide by.
    """

    def __init__(
        self,
        name: str = "cos_sim",
        output_names: Names = None,
        label_names: Names = None,
        eps: float = 1e-8,
    ) -> None:
        self.eps = eps
        super().__init__(name, output_names, label_names, eps=eps)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        lengths = numpy.linalg.norm(label, axis=-1) * numpy.linalg.norm(pred, axis=-1)
        cosines = (label * pred).sum(-1) / numpy.maximum(lengths, self.eps)
        return cosines.sum(), cosines.size


class MeanPairwiseDistance(_Summed):
    """The mean distance between a sample's label and its prediction.

    Args:
        p: The order of the norm.
    """

    def __init__(
        self, name: str = "mpd", output_names: Names = None, label_names: Names = None, p: float = 2
    ) -> None:
        self.p = p
        super().__init__(name, output_names, label_names, p=p)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        differences = label.reshape(len(label), -1) - pred.reshape(len(pred), -1)
        return numpy.linalg.norm(differences, self.p, 1).sum(), len(label)


_BY_NAME: dict[str, Any] = {
    name.lower(): kind
    for name, kind in globals().items()
    if isinstance(kind, type) and kind.__module__ == __name__
} | {"ce": CrossEntropy, "pearsonr": PearsonCorrelation, "composite": CompositeEvalMetric}

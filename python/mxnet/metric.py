"""Scores of predictions, accumulated over batches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy

from . import ndarray, registry
from ._docstrings import Documented, shares_arguments
from ._metric_totals import Totals, on_gpu
from .base import _as_list
from .ndarray import NDArray

Names = Sequence[str] | None
Values = numpy.ndarray[Any, Any]


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Return labels and predictions, or raise ValueError if they differ in length.

    Args:
        labels, preds: Arrays, or lists of them.
        wrap: Put single arrays in lists first.
        shape: Compare whole shapes.
    """
    if wrap:
        labels, preds = ([x] if isinstance(x, NDArray) else x for x in (labels, preds))
    sizes = [x.shape if shape else len(x) for x in (labels, preds)]
    if sizes[0] != sizes[1]:
        raise ValueError(f"labels and predictions differ in size: {sizes[0]} and {sizes[1]}")
    return labels, preds


def _pairs(labels: Any, preds: Any, strict: bool = True) -> Iterator[tuple[Values, Values]]:
    labels, preds = _as_list(labels), _as_list(preds)
    if strict:
        check_label_shapes(labels, preds)
    return zip(map(numpy.asarray, labels), map(numpy.asarray, preds), strict=False)


def _classes(label: Values, count: int) -> Values:
    """Return the labels as a flat array of ``count`` integers."""
    return check_label_shapes(label.ravel().astype(numpy.int64), range(count))[0]


def _chosen(label: Values, pred: Values, axis: int = -1) -> Values:
    """Return the probability that each prediction gives to its label."""
    rows = numpy.moveaxis(pred, axis, -1).reshape(-1, pred.shape[axis])
    return rows[numpy.arange(len(rows)), _classes(label, len(rows))].astype(numpy.float64)


def _classes_on_gpu(label: NDArray, count: int) -> NDArray:
    return check_label_shapes(label.reshape(-1).astype("int64"), range(count))[0]


def _chosen_on_gpu(label: NDArray, pred: NDArray, axis: int, mode: str) -> NDArray:
    places = pred.size // pred.shape[axis]
    others = [1 if i == axis % pred.ndim else size for i, size in enumerate(pred.shape)]
    index = _classes_on_gpu(label, places).reshape(others)
    return ndarray.pick(pred, index, axis, True, mode).reshape(-1).astype("float64")


class EvalMetric(Totals, Documented):
    """The mean ``sum_metric / num_inst``. A subclass defines ``update``.

    The global totals are the same, except that ``reset_local`` leaves them.

    Args:
        name: What ``get`` calls the score.
        output_names: The predictions that ``update_dict`` uses. By default all.
        label_names: The labels that ``update_dict`` uses. By default all.
        **kwargs: A subclass's settings, which ``get_config`` returns.
    """

    # Whether `update` keeps the global totals too.
    _has_global_stats = False

    def __init__(
        self, name: Any, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name: Any = str(name)
        self.output_names, self.label_names = output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", self._has_global_stats)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """Return the keywords from which ``create`` makes such a metric."""
        names = {key: getattr(self, key) for key in ("name", "output_names", "label_names")}
        return self._kwargs | {"metric": type(self).__name__} | names

    def update(
        self, labels: NDArray | Sequence[NDArray] | None, preds: NDArray | Sequence[NDArray]
    ) -> None:
        """Take in a batch.

        Args:
            labels: An array, or a list of them.
            preds: The predictions: an array, or a list with one for each of the labels.
        """
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def _select(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [
            {name: arrays[name] for name in (arrays if names is None else names)}
            for arrays, names in ((label, self.label_names), (pred, self.output_names))
        ]

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """Take in a batch of named arrays.

        Args:
            label: The labels, by name.
            pred: The predictions, by name.
        """
        self.update(*(list(arrays.values()) for arrays in self._select(label, pred)))

    def reset(self) -> None:
        """Forget all batches."""
        vars(self).pop("_pending", None)
        self.sum_metric = self.global_sum_metric = 0.0
        self.num_inst = self.global_num_inst = 0

    def reset_local(self) -> None:
        """Start ``get`` afresh, but not ``get_global``."""
        self.sum_metric, self.num_inst = 0.0, 0

    def _score(self, total: Any, count: Any) -> Any:
        return total / count if count else math.nan

    def get(self) -> tuple[Any, Any]:
        """Return the name and the score, which is NaN before any batch."""
        return self.name, self._score(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """Like ``get``, for all batches since ``reset``."""
        if not self._has_global_stats:
            return self.get()
        return self.name, self._score(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, Any]]:
        """Return the result of ``get`` as a list of pairs."""
        return list(zip(*map(_as_list, self.get()), strict=False))

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """Return the result of ``get_global`` as a list of pairs."""
        return list(zip(*map(_as_list, self.get_global()), strict=False))


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
_create = registry.get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """Make a metric.

    Args:
        metric: A name such as "acc", a metric, a function of NumPy labels and predictions, or a
            list of those.
        *args: For the metric's class.
        **kwargs: For the metric's class.
    """
    if isinstance(metric, list):
        return CompositeEvalMetric([create(part, *args, **kwargs) for part in metric])
    return (CustomMetric if callable(metric) else _create)(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics of the same batches. ``get`` returns two lists.

    Args:
        metrics: A list of anything that ``create`` takes.
    """

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names)
        self.metrics += map(create, metrics or ())

    def add(self, metric: Any) -> None:
        """Append a metric.

        Args:
            metric: Anything that ``create`` takes.
        """
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """Return one of the metrics.

        Args:
            index: Its position.
        """
        return self.metrics[index]

    def _each(self, method: str, *args: Any) -> list[Any]:
        return [getattr(metric, method)(*args) for metric in self.metrics]

    def _columns(self, method: str) -> tuple[list[str], list[Any]]:
        pairs = [pair for part in self._each(method) for pair in part]
        return [name for name, _ in pairs], [score for _, score in pairs]

    def update(
        self, labels: NDArray | Sequence[NDArray] | None, preds: NDArray | Sequence[NDArray]
    ) -> None:
        self._each("update", labels, preds)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        self._each("update_dict", *self._select(labels, preds))

    def reset(self) -> None:
        self._each("reset")

    def reset_local(self) -> None:
        self._each("reset_local")

    def get(self) -> tuple[Any, Any]:
        return self._columns("get_name_value")

    def get_global(self) -> tuple[Any, Any]:
        return self._columns("get_global_name_value")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": self._each("get_config")}


class _Summed(EvalMetric):
    """A metric to which each pair of arrays adds a sum and a count."""

    _has_global_stats = True

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        raise NotImplementedError

    def _measure_on_gpu(self, label: NDArray, pred: NDArray) -> tuple[Any, ...]:
        """The same, as the arguments of ``_add_later``."""
        raise NotImplementedError

    def update(
        self, labels: NDArray | Sequence[NDArray] | None, preds: NDArray | Sequence[NDArray]
    ) -> None:
        for pair in zip(*check_label_shapes(_as_list(labels), _as_list(preds)), strict=True):
            if there := on_gpu(*pair):
                self._add_later(*self._measure_on_gpu(*there))
            else:
                total, count = self._measure(*map(numpy.asarray, pair))
                self._add(float(total), count)


@register
@alias("acc")
class Accuracy(_Summed):
    """The share of right answers. Predictions are class numbers, or scores for each class.

    Args:
        axis: The axis of the classes in scores.

    Example:
        >>> accuracy = mx.metric.Accuracy()
        >>> accuracy.update(mx.nd.array([1, 1]), mx.nd.array([[0.2, 0.8], [0.9, 0.1]]))
        >>> accuracy.get()
        ('accuracy', 0.5)
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.axis = axis
        super().__init__(name, output_names, label_names, axis=axis)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        guess = pred.astype(numpy.int64) if pred.shape == label.shape else pred.argmax(self.axis)
        return numpy.count_nonzero(guess.ravel() == _classes(label, guess.size)), guess.size

    def _measure_on_gpu(self, label: NDArray, pred: NDArray) -> tuple[Any, ...]:
        if pred.shape != label.shape:
            # A position comes in the dtype of the scores.
            pred = (pred if pred.dtype == "float64" else pred.astype("float32")).argmax(self.axis)
        return (pred.reshape(-1).astype("int64") == _classes_on_gpu(label, pred.size),)


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(_Summed):
    """The share of labels that are among the highest scores, which are (batch, classes).

    Args:
        top_k: How many of the highest count: 2 or more.
    """

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if top_k < 2:
            raise AssertionError(f"top_k must be 2 or more, not {top_k}. For 1, use Accuracy.")
        self.top_k = top_k
        super().__init__(f"{name}_{top_k}", output_names, label_names, top_k=top_k)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        first = -self._kept_of(pred.shape)
        best = pred.argpartition(first, axis=1)[:, first:]
        return numpy.count_nonzero(best == _classes(label, len(pred))[:, None]), len(pred)

    def _measure_on_gpu(self, label: NDArray, pred: NDArray) -> tuple[Any, ...]:
        best = ndarray.topk(pred, k=self._kept_of(pred.shape), dtype="int64")
        return best == _classes_on_gpu(label, len(pred)).expand_dims(1), len(pred)

    def _kept_of(self, shape: tuple[int, ...]) -> int:
        if len(shape) != 2:
            raise AssertionError(f"expected scores of shape (samples, classes), not {shape}")
        return min(shape[1], self.top_k)


@register
class Perplexity(_Summed):
    """The exponential of the mean cross-entropy. Predictions are probabilities.

    Args:
        ignore_label: A label that does not count, such as that of padding, or None.
        axis: The axis of the classes.
    """

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.ignore_label, self.axis = ignore_label, axis
        super().__init__(name, output_names, label_names, ignore_label=ignore_label, axis=axis)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        counted = label != self.ignore_label
        # As with `pick` and SoftmaxOutput, a label beyond the classes counts as the nearest.
        classes = label.clip(0, pred.shape[self.axis] - 1)
        probabilities = _chosen(classes, pred, self.axis)[counted.ravel()]
        return -numpy.log(probabilities.clip(1e-10)).sum(), probabilities.size

    def _measure_on_gpu(self, label: NDArray, pred: NDArray) -> tuple[Any, ...]:
        terms = -ndarray.maximum(_chosen_on_gpu(label, pred, self.axis, "clip"), 1e-10).log()
        if self.ignore_label is None:
            return (terms,)
        counted = label.reshape(-1).astype("float64") != self.ignore_label
        return ndarray.where(counted, terms, terms.zeros_like()), counted

    def _score(self, total: Any, count: Any) -> Any:
        return math.exp(super()._score(total, count))


@register
@alias("ce")
class CrossEntropy(_Summed):
    """The mean of ``-log(p + eps)``, where ``p`` is the probability given to the label.

    Args:
        eps: Keeps the logarithm finite.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.eps = eps
        super().__init__(name, output_names, label_names, eps=eps)

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        return -numpy.log(_chosen(label, pred) + self.eps).sum(), label.size

    def _measure_on_gpu(self, label: NDArray, pred: NDArray) -> tuple[Any, ...]:
        terms = -(_chosen_on_gpu(label, pred, -1, "wrap") + self.eps).log()
        classes = label.astype("int64")
        return terms, None, (classes >= pred.shape[-1]) + (classes < -pred.shape[-1])


@register
@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """CrossEntropy under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


class _Regression(_Summed):
    """A function of the errors of each batch, averaged over the batches."""

    def __init__(
        self, name: str | None = None, output_names: Names = None, label_names: Names = None
    ) -> None:
        builtin = next(base for base in type(self).__mro__ if base.__module__ == __name__)
        super().__init__(name or builtin.__name__.lower(), output_names, label_names)

    def _of_errors(self, errors: Any) -> Any:
        """For a NumPy array, or one of ours."""
        raise NotImplementedError

    def _measure_on_gpu(self, label: NDArray, pred: NDArray) -> tuple[Any, ...]:
        wanted, got = (x.expand_dims(1) if x.ndim == 1 else x for x in (label, pred))
        return self._of_errors(got.astype("float64") - wanted.astype("float64")), 1

    def _measure(self, label: Values, pred: Values) -> tuple[Any, int]:
        wanted, got = (x[:, None] if x.ndim == 1 else x for x in (label, pred))
        return self._of_errors(got.astype(numpy.float64) - wanted), 1


@register
class MAE(_Regression):
    """The mean absolute error."""

    def _of_errors(self, errors: Any) -> Any:
        return abs(errors).mean()


@register
class MSE(_Regression):
    """The mean squared error."""

    def _of_errors(self, errors: Any) -> Any:
        return (errors * errors).mean()


@register
class RMSE(_Regression):
    """The root of each batch's mean squared error."""

    def _of_errors(self, errors: Any) -> Any:
        return (errors * errors).mean() ** 0.5


class _Pooled(EvalMetric):
    """A score of statistics that can be merged.

    Args:
        average: "macro" for the mean of the batches' scores, or "micro" to score them as a whole.
    """

    _has_global_stats = True

    def __init__(self, name: str, output_names: Names, label_names: Names, average: str) -> None:
        self.average = average
        super().__init__(name, output_names, label_names)

    def _statistics(self, label: Values, pred: Values) -> Any:
        raise NotImplementedError

    def _merge(self, old: Any, new: Any) -> Any:
        return old + new

    def _evaluate(self, statistics: Any) -> float:
        raise NotImplementedError

    def _fold(self, old: Any, new: Any) -> Any:
        return new if old is None else self._merge(old, new)

    def reset(self) -> None:
        super().reset()
        self._local = self._global = None

    def reset_local(self) -> None:
        super().reset_local()
        self._local = None

    def update(
        self, labels: NDArray | Sequence[NDArray] | None, preds: NDArray | Sequence[NDArray]
    ) -> None:
        batch, count = None, 0
        for label, pred in _pairs(labels, preds):
            batch, count = self._fold(batch, self._statistics(label, pred)), count + label.size
        if self.average == "macro":
            return self._add(self._evaluate(batch), 1)
        self._add(0, count)
        self._local, self._global = self._fold(self._local, batch), self._fold(self._global, batch)
        self.sum_metric = self._evaluate(self._local) * self.num_inst
        self.global_sum_metric = self._evaluate(self._global) * self.global_num_inst


def _confusion(label: Values, guess: Values, size: int) -> Values:
    """Count the samples by true class (rows) and predicted class (columns)."""
    cells = _classes(label, guess.size) * size + guess.ravel().astype(numpy.int64)
    return numpy.bincount(cells, minlength=size * size).reshape(size, size).astype(numpy.float64)


def _correlation(confusion: Values, undefined: float) -> float:
    total, actual, predicted = confusion.sum(), confusion.sum(1), confusion.sum(0)
    spread = (total**2 - actual @ actual) * (total**2 - predicted @ predicted)
    covariance = total * confusion.trace() - actual @ predicted
    return float(covariance / math.sqrt(spread)) if spread else undefined


class _Binary(_Pooled):
    def _statistics(self, label: Values, pred: Values) -> Any:
        if len(classes := numpy.unique(label)) > 2:
            raise ValueError(f"{type(self).__name__} is for two classes, but got {classes}")
        return _confusion(label == 1, pred.argmax(1) == 1, 2)


@register
class F1(_Binary):
    """The harmonic mean of the precision and the recall of class 1, out of two."""

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _evaluate(self, statistics: Any) -> float:
        (_, false_alarms), (misses, hits) = statistics.tolist()
        return hits and 2 * hits / (2 * hits + false_alarms + misses)


@register
class MCC(_Binary):
    """Matthews' correlation between two classes and their predictions."""

    def __init__(
        self,
        name: str = "mcc",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _evaluate(self, statistics: Any) -> float:
        return _correlation(statistics, undefined=0.0)


@register
class PCC(_Pooled):
    """Matthews' correlation for any number of classes, over all samples.

    Args:
        has_global_stats: Keep the totals for ``get_global``.
    """

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")
        self._has_global_stats = has_global_stats

    def _statistics(self, label: Values, pred: Values) -> Any:
        guess = pred if pred.shape == label.shape else pred.argmax(1)
        return _confusion(label, guess, int(max(label.max(), guess.max())) + 1)

    def _merge(self, old: Any, new: Any) -> Any:
        small, large = sorted((old, new), key=len)
        return large + numpy.pad(small, (0, len(large) - len(small)))

    def _evaluate(self, statistics: Any) -> float:
        return _correlation(statistics, undefined=math.nan)


@register
@alias("pearsonr")
class PearsonCorrelation(_Pooled):
    """The linear correlation between labels and predictions."""

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _statistics(self, label: Values, pred: Values) -> Any:
        check_label_shapes(label, pred, shape=True)
        both = numpy.array([label.ravel(), pred.ravel()], numpy.float64)
        return label.size, both.mean(1), numpy.cov(both, bias=True) * label.size

    def _merge(self, old: Any, new: Any) -> Any:
        # Centred sums, because raw ones would cancel when the mean is large.
        count, shift = old[0] + new[0], new[1] - old[1]
        between = numpy.outer(shift, shift) * (old[0] * new[0] / count)
        return count, old[1] + shift * (new[0] / count), old[2] + new[2] + between

    def _evaluate(self, statistics: Any) -> float:
        (labels, both), (_, predictions) = statistics[2].tolist()
        return both / math.sqrt(labels * predictions) if labels * predictions else math.nan


@register
class Loss(EvalMetric):
    """The mean of the predictions, which are losses. Labels are ignored."""

    _has_global_stats = True

    def __init__(
        self, name: str = "loss", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)

    def update(
        self, labels: NDArray | Sequence[NDArray] | None, preds: NDArray | Sequence[NDArray]
    ) -> None:
        for given in _as_list(preds):
            if there := on_gpu(given):
                self._add_later(*there)
            else:
                losses = numpy.asarray(given)
                self._add(float(losses.sum(dtype=numpy.float64)), losses.size)


@register
class Torch(Loss):
    """Loss, named for the criteria of Torch.

    Args:
        *args: ``output_names`` and ``label_names``.
    """

    def __init__(self, name: str = "torch", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)


@register
class Caffe(Loss):
    """Loss, named for the criteria of Caffe.

    Args:
        *args: ``output_names`` and ``label_names``.
    """

    def __init__(self, name: str = "caffe", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)


@register
class CustomMetric(EvalMetric):
    """The mean of a function of each batch.

    Args:
        feval: Takes labels and predictions as NumPy arrays, and returns a score or (sum, count).
        allow_extra_outputs: Pass over the predictions that have no labels.
    """

    _has_global_stats = True

    def __init__(
        self,
        feval: Callable[..., Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs
        if name is None:
            name = feval.__name__ if feval.__name__.isidentifier() else f"custom({feval.__name__})"
        super().__init__(name, output_names, label_names)

    def update(
        self, labels: NDArray | Sequence[NDArray] | None, preds: NDArray | Sequence[NDArray]
    ) -> None:
        for label, pred in _pairs(labels, preds, strict=not self._allow_extra_outputs):
            result = self._feval(label, pred)
            self._add(*(result if isinstance(result, tuple) else (result, 1)))

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("a CustomMetric holds a function, which has no configuration")


@shares_arguments(CustomMetric)
def np(
    numpy_feval: Callable[..., Any], name: str | None = None, allow_extra_outputs: bool = False
) -> CustomMetric:
    """Make a metric from a function of NumPy labels and predictions.

    Args:
        numpy_feval: Returns a score or (sum, count).
    """
    return CustomMetric(numpy_feval, name, allow_extra_outputs)

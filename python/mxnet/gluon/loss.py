"""Loss functions. Unless it says otherwise, each gives one number for each sample."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from .block import HybridBlock

if TYPE_CHECKING:
    from .._typing import Tensor

# Keeps logarithms and quotients finite.
_TINY = 1e-12


def _apply_weighting(
    F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None
) -> Any:
    weighted = loss if sample_weight is None else F.broadcast_mul(loss, sample_weight)
    return weighted if weight is None else weighted * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return F.reshape_like(x, y)


def _softplus(F: Any, x: Any) -> Any:
    """``log(1 + exp(x))``, without overflow."""
    return F.Activation(x, act_type="softrelu")


class Loss(HybridBlock):
    """The base of losses.

    Most are called as ``loss(pred, label, sample_weight=None)``, and return one number for each
    sample. ``sample_weight`` is broadcast against the elements before they are averaged, so (batch,
    1) weighs whole samples.

    Args:
        weight: A factor on the whole loss, or None.
        batch_axis: The axis of the samples.
    """

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _per_sample(self, F: Any, elements: Any, sample_weight: Any) -> Any:
        weighted = _apply_weighting(F, elements, self._weight, sample_weight)
        return F.mean(weighted, axis=self._batch_axis, exclude=True)


class _Elementwise(Loss):
    """A loss that compares each prediction with one label, and averages over the sample."""

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        raise NotImplementedError

    def hybrid_forward(
        self, F: Any, pred: Tensor, label: Tensor, sample_weight: Tensor | None = None
    ) -> Any:
        elements = self._compare(F, pred, _reshape_like(F, label, pred))
        return self._per_sample(F, elements, sample_weight)


class L2Loss(_Elementwise):
    """Half the squared difference, averaged over each sample.

    Shapes:
        ``pred`` and ``label`` of one size give (batch,).

    Example:
        >>> mx.gluon.loss.L2Loss()(mx.nd.array([[1], [5]]), mx.nd.array([1, 3])).asnumpy()
        array([0., 2.], dtype=float32)
    """

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(pred - label) * 0.5


class L1Loss(_Elementwise):
    """The absolute difference, averaged over each sample.

    Shapes:
        ``pred`` and ``label`` of one size give (batch,).
    """

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(pred - label)


class HuberLoss(_Elementwise):
    """A loss that is quadratic in small differences, and linear in large ones.

    Args:
        rho: The difference at which it turns linear.
    """

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        gap, rho = F.abs(pred - label), self._rho
        return F.where(gap > rho, gap - rho / 2, F.square(gap) / (2 * rho))


class HingeLoss(_Elementwise):
    """``max(0, margin - pred * label)``, for labels -1 and 1.

    Args:
        margin: The product of prediction and label from which the loss is zero.
    """

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(HingeLoss):
    """The square of the hinge loss."""

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._compare(F, pred, label))


class LogisticLoss(_Elementwise):
    """The cross-entropy of logits, for two classes.

    Args:
        label_format: "signed" for the labels -1 and 1, or "binary" for 0 and 1.
    """

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        if label_format not in ("signed", "binary"):
            raise ValueError(f"label_format must be 'signed' or 'binary', not {label_format!r}")
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = label_format

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        positive = (label + 1) / 2 if self._label_format == "signed" else label
        return positive * _softplus(F, -pred) + (1 - positive) * _softplus(F, pred)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """The cross-entropy of independent yes-or-no predictions, with labels from 0 to 1.

    Called as ``loss(pred, label, sample_weight=None, pos_weight=None)``, where ``pos_weight``
    scales the term of the positive class.

    Args:
        from_sigmoid: The predictions are probabilities. Otherwise they are logits, which is more
            exact.
    """

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self,
        F: Any,
        pred: Tensor,
        label: Tensor,
        sample_weight: Tensor | None = None,
        pos_weight: Tensor | None = None,
    ) -> Any:
        if self._from_sigmoid:
            if_true, if_false = -F.log(pred + _TINY), -F.log(1 - pred + _TINY)
        else:
            if_true, if_false = _softplus(F, -pred), _softplus(F, pred)
        truth = _reshape_like(F, label, pred)
        positive = _apply_weighting(F, truth * if_true, None, pos_weight)
        return self._per_sample(F, positive + (1 - truth) * if_false, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """The cross-entropy of a softmax, which is the usual loss of a classifier.

    Args:
        axis: The axis of the classes.
        sparse_label: Labels are class numbers. Otherwise they are distributions, shaped like the
            predictions.
        from_logits: The predictions are log-probabilities already, so no softmax is applied.

    Shapes:
        ``pred`` (batch, classes) and ``label`` (batch,) give (batch,).

    Example:
        >>> loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()
        >>> loss(mx.nd.zeros((1, 4)), mx.nd.array([2])).exp().asnumpy().round(3)
        array([4.], dtype=float32)
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    def hybrid_forward(
        self, F: Any, pred: Tensor, label: Tensor, sample_weight: Tensor | None = None
    ) -> Any:
        axis = self._axis
        log_p = pred if self._from_logits else F.log_softmax(pred, axis=axis)
        if self._sparse_label:
            likelihood = F.pick(log_p, label, axis=axis, keepdims=True)
        else:
            likelihood = F.sum(log_p * _reshape_like(F, label, log_p), axis=axis, keepdims=True)
        return self._per_sample(F, -likelihood, sample_weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss


class KLDivLoss(Loss):
    """The Kullback-Leibler divergence from the labels, summed over the sample.

    Args:
        from_logits: The predictions are log-probabilities. Otherwise they are scores for a softmax.
        axis: The axis of that softmax.
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._from_logits = axis, from_logits

    def hybrid_forward(
        self, F: Any, pred: Tensor, label: Tensor, sample_weight: Tensor | None = None
    ) -> Any:
        log_p = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        terms = (F.log(label + _TINY) - log_p) * label
        weighted = _apply_weighting(F, terms, self._weight, sample_weight)
        return F.sum(weighted, axis=self._batch_axis, exclude=True)


class CTCLoss(Loss):
    """Connectionist temporal classification, for scores whose last class is the blank.

    Called as ``loss(pred, label, pred_lengths=None, label_lengths=None, sample_weight=None)``.
    Labels are padded with -1, unless ``label_lengths`` is given.

    Args:
        layout: The axes of the scores: "NTC" or "TNC", for batch, time and classes.
        label_layout: The axes of the labels: "NT" or "TN".
    """

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        if layout not in ("NTC", "TNC") or label_layout not in ("NT", "TN"):
            raise AssertionError(
                f"layout is 'NTC' or 'TNC', and label_layout 'NT' or 'TN': {layout}, {label_layout}"
            )
        super().__init__(weight, label_layout.find("N"), **kwargs)
        self._layout, self._label_layout = layout, label_layout

    def hybrid_forward(
        self,
        F: Any,
        pred: Tensor,
        label: Tensor,
        pred_lengths: Tensor | None = None,
        label_lengths: Tensor | None = None,
        sample_weight: Tensor | None = None,
    ) -> Any:
        scores = pred if self._layout == "TNC" else F.swapaxes(pred, 0, 1)
        rows = label if self._label_layout == "NT" else F.swapaxes(label, 0, 1)
        given = {"data_lengths": pred_lengths, "label_lengths": label_lengths}
        lengths = {name: value for name, value in given.items() if value is not None}
        flags = {f"use_{name}": True for name in lengths}
        losses = F.CTCLoss(scores, rows, **lengths, **flags, blank_label="last")
        return _apply_weighting(F, losses, self._weight, sample_weight)


class TripletLoss(Loss):
    """Pulls an embedding towards one example, and pushes it from another.

    Called as ``loss(pred, positive, negative)``, with three arrays of one size.

    Args:
        margin: By how much the squared distance to ``negative`` should exceed that to ``positive``.
    """

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, pred: Tensor, positive: Tensor, negative: Tensor) -> Any:
        near, far = (F.square(_reshape_like(F, x, pred) - pred) for x in (positive, negative))
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(excess + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """The negative log-likelihood of counts, averaged over the whole batch.

    Called as ``loss(pred, target, sample_weight=None, epsilon=1e-8)``.

    Args:
        from_logits: The predictions are the logarithms of rates. Otherwise they are rates.
        compute_full: Add Stirling's estimate of ``log(target!)``.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def hybrid_forward(
        self,
        F: Any,
        pred: Tensor,
        target: Tensor,
        sample_weight: Tensor | None = None,
        epsilon: float = 1e-8,
    ) -> Any:
        count = _reshape_like(F, target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        elements = rate - count * log_rate
        if self._compute_full:
            n = F.maximum(count, 1)
            elements = elements + (count > 1) * ((n + 0.5) * F.log(n) - n + math.log(math.tau) / 2)
        return F.mean(_apply_weighting(F, elements, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """``1 - cos`` for pairs labelled 1, and ``max(0, cos - margin)`` for those labelled -1.

    Called as ``loss(input1, input2, label, sample_weight=None)``, with vectors on the last axis.

    Args:
        margin: The cosine below which a pair labelled -1 costs nothing.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self,
        F: Any,
        input1: Tensor,
        input2: Tensor,
        label: Tensor,
        sample_weight: Tensor | None = None,
    ) -> Any:
        input1 = _reshape_like(F, input1, input2)
        lengths = F.norm(input1, axis=-1) * F.norm(input2, axis=-1)
        cosine = F.reshape(F.sum(input1 * input2, axis=-1) / F.maximum(lengths, _TINY), (-1, 1))
        sign = F.reshape(label, (-1, 1))
        elements = (sign == 1) * (1 - cosine) + (sign == -1) * F.relu(cosine - self._margin)
        return _apply_weighting(F, elements, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: row i of ``x1`` should be nearest to row i of ``x2``.

    The other rows of the batch are the negatives. It needs the batch size, so it runs eagerly only.

    Args:
        smoothing_parameter: The share of the target distribution that goes to the negatives.
    """

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float = 1.0,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.kl_loss = KLDivLoss(from_logits=False)
        self.smoothing_parameter = smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Tensor) -> Any:
        size, smoothing = x1.shape[0], self.smoothing_parameter
        if size < 2:
            raise ValueError("SDMLLoss needs at least two pairs in a batch")
        differences = F.broadcast_sub(F.expand_dims(x1, 1), F.expand_dims(x2, 0))
        matches = F.eye(size, ctx=x1.context, dtype=x1.dtype)
        wanted = matches * (1 - smoothing) + (1 - matches) * (smoothing / (size - 1))
        return self.kl_loss(-F.sum(F.square(differences), axis=2), wanted)

"""Distributions of counts and classes, and their relaxations."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy

from ... import numpy as np
from ... import numpy_extension as npx
from .constraint import (
    Boolean,
    Constraint,
    IntegerInterval,
    NonNegative,
    NonNegativeInteger,
    Real,
    Simplex,
    UnitInterval,
)
from .distribution import Parametric, Shape, softplus, times_log

if TYPE_CHECKING:
    from ..._typing import ArrayLike

__all__ = [
    "Bernoulli",
    "Binomial",
    "Categorical",
    "Geometric",
    "Multinomial",
    "NegativeBinomial",
    "OneHotCategorical",
    "Poisson",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
]


def _log_factorial(x: Any) -> Any:
    return npx.gammaln(x + 1)


def _poisson(rate: Any) -> Any:
    return npx.tensor_poisson(rate.detach().reshape(-1), dtype=rate.dtype).reshape(rate.shape)


def _count_successes(owner: Parametric, n: Any, prob: Any, shape: Shape) -> Any:
    """Halves the trials at each step, by drawing the median of their uniform numbers."""
    n, prob = np.broadcast_to(n, shape).detach(), np.broadcast_to(prob, shape).detach()
    count = np.zeros_like(n)
    for _ in range(int(n.max()).bit_length() if n.size else 0):
        rank = np.floor(n / 2) + 1
        lower, upper = owner._gamma(rank, shape), owner._gamma(np.maximum(n + 1 - rank, 1), shape)
        median = lower / (lower + upper)
        succeeds = (median < prob) & (n > 0)
        count = count + rank * succeeds
        prob = np.where(succeeds, (prob - median) / (1 - median), prob / median)
        n = np.where(succeeds, n - rank, rank - 1)
    return count


class _Chance(Parametric):
    """Has a chance, given as ``prob`` or as ``logit``. Either can be read.

    Args:
        prob, logit: The chance of a success, in one of the two forms.
    """

    arg_constraints: ClassVar[dict[str, Constraint]] = {"prob": UnitInterval(), "logit": Real()}

    def __init__(
        self,
        prob: ArrayLike | None,
        logit: ArrayLike | None,
        validate_args: bool | None,
        **others: Any,
    ) -> None:
        if (prob is None) == (logit is None):
            raise ValueError(f"{type(self).__name__} takes either prob or logit")
        given = {"logit": logit} if prob is None else {"prob": prob}
        super().__init__(validate_args, **given, **others)

    def __getattr__(self, name: str) -> Any:
        if name not in ("prob", "logit") or "_names" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self._to_prob() if name == "prob" else self._to_logit()

    def _to_prob(self) -> Any:
        return npx.sigmoid(self.logit)

    def _to_logit(self) -> Any:
        return np.log(self.prob) - np.log1p(-self.prob)

    def _log_chance(self, hits: Any, misses: Any) -> Any:
        """That of one sequence of trials."""
        if "prob" in self._names:
            return times_log(hits, self.prob) + times_log(misses, 1 - self.prob)
        return -hits * softplus(-self.logit) - misses * softplus(self.logit)


class _Classes(_Chance):
    """Has a chance for each class.

    Args:
        num_events: The number of classes.
        prob, logit: Their chances along the last axis, in one of the two forms. They are
            normalized.
        **others: Further parameters, for subclasses.
    """

    arg_constraints: ClassVar[dict[str, Constraint]] = {"prob": Simplex(), "logit": Real()}
    _own_axes: ClassVar = {"prob": 1, "logit": 1}

    def __init__(
        self,
        num_events: int,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
        **others: Any,
    ) -> None:
        super().__init__(prob, logit, validate_args, **others)
        self.num_events = num_events
        if (shape := vars(self)[self._names[0]].shape)[-1:] != (num_events,):
            raise ValueError(f"num_events is {num_events}, but the chances have shape {shape}")

    def _to_prob(self) -> Any:
        return npx.softmax(self.logit)

    def _to_logit(self) -> Any:
        return np.log(self.prob)

    def _log_shares(self) -> Any:
        return npx.log_softmax(self.logit)

    def _weighted_logs(self, weights: Any) -> Any:
        """The sum of each weight times the logarithm of its class's chance."""
        return (weights * np.where(weights == 0, 0, self._log_shares())).sum(-1)

    def _perturbed(self, shape: Shape) -> Any:
        """With Gumbel noise, so that the largest is a draw."""
        return self._log_shares() - np.log(-np.log(self._uniform((*shape, self.num_events))))

    def _one_hot(self, classes: Any) -> Any:
        return npx.one_hot(classes, self.num_events, dtype=self._place["dtype"])


class Bernoulli(_Chance):
    """1 with some chance, and otherwise 0."""

    support = Boolean()

    def __init__(
        self,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(prob, logit, validate_args)

    def _log_prob(self, x: Any) -> Any:
        return self._log_chance(x, 1 - x)

    def _draw(self, shape: Shape) -> Any:
        return self._array(self._uniform(shape) < self.prob)

    @property
    def mean(self) -> Any:
        return self.prob

    @property
    def variance(self) -> Any:
        return self.prob * (1 - self.prob)

    def entropy(self) -> Any:
        return -self._log_chance(self.prob, 1 - self.prob)


class Binomial(_Chance):
    """The number of successes among some trials.

    Args:
        n: The number of trials.
    """

    def __init__(
        self,
        n: ArrayLike = 1,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(prob, logit, validate_args, n=n)

    @property
    def support(self) -> Any:
        return IntegerInterval(0, self.n)

    def _log_prob(self, x: Any) -> Any:
        ways = _log_factorial(self.n) - _log_factorial(x) - _log_factorial(self.n - x)
        return ways + self._log_chance(x, self.n - x)

    def _draw(self, shape: Shape) -> Any:
        return _count_successes(self, self.n, self.prob, shape)

    @property
    def mean(self) -> Any:
        return self.n * self.prob

    @property
    def variance(self) -> Any:
        return self.mean * (1 - self.prob)


class Geometric(_Chance):
    """The failures before the first success."""

    support = NonNegativeInteger()

    def __init__(
        self,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(prob, logit, validate_args)

    def _log_prob(self, x: Any) -> Any:
        return self._log_chance(self._array(1), x)

    def _draw(self, shape: Shape) -> Any:
        return np.floor(np.log(self._uniform(shape)) / np.log1p(-self.prob)).detach()

    @property
    def mean(self) -> Any:
        return 1 / self.prob - 1

    @property
    def variance(self) -> Any:
        return self.mean / self.prob

    def entropy(self) -> Any:
        return -self._log_chance(self.prob, 1 - self.prob) / self.prob


class Poisson(Parametric):
    """The number of events that come at a constant rate.

    Args:
        rate: The mean.
    """

    support = NonNegativeInteger()
    arg_constraints: ClassVar = {"rate": NonNegative()}

    def __init__(self, rate: ArrayLike = 1.0, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, rate=rate)

    def _log_prob(self, x: Any) -> Any:
        return times_log(x, self.rate) - self.rate - _log_factorial(x)

    def _draw(self, shape: Shape) -> Any:
        return _poisson(np.broadcast_to(self.rate, shape))

    @property
    def mean(self) -> Any:
        return self.rate

    @property
    def variance(self) -> Any:
        return self.rate


class NegativeBinomial(_Chance):
    """The number of successes before some failures.

    Args:
        n: The number of failures.
    """

    support = NonNegativeInteger()

    def __init__(
        self,
        n: ArrayLike,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(prob, logit, validate_args, n=n)

    def _log_prob(self, x: Any) -> Any:
        return (
            npx.gammaln(self.n + x)
            - npx.gammaln(self.n)
            - _log_factorial(x)
            + self._log_chance(x, self.n)
        )

    def _draw(self, shape: Shape) -> Any:
        return _poisson(self._gamma(self.n, shape) * np.exp(self.logit))

    @property
    def mean(self) -> Any:
        return self.n * np.exp(self.logit)

    @property
    def variance(self) -> Any:
        return self.mean / (1 - self.prob)


class Categorical(_Classes):
    """The number of a class."""

    has_enumerate_support = True

    @property
    def support(self) -> Any:
        return IntegerInterval(0, self.num_events - 1)

    def _log_prob(self, x: Any) -> Any:
        shape = numpy.broadcast_shapes(x.shape, self._batch_shape)
        logs = np.broadcast_to(self._log_shares(), (*shape, self.num_events))
        return npx.pick(logs, np.broadcast_to(x, shape))

    def _draw(self, shape: Shape) -> Any:
        return self._perturbed(shape).argmax(-1)

    def enumerate_support(self) -> Any:
        classes = np.arange(self.num_events, **self._place).reshape(
            -1, *(1 for _ in self._batch_shape)
        )
        return np.broadcast_to(classes, (self.num_events, *self._batch_shape))

    def entropy(self) -> Any:
        return -self._weighted_logs(np.exp(self._log_shares()))


class Multinomial(_Classes):
    """How often each class comes up in some trials.

    Args:
        total_count: The number of trials.
    """

    support = NonNegativeInteger()

    def __init__(
        self,
        num_events: int,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        total_count: int = 1,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(num_events, prob, logit, validate_args, event_dim=1)
        self.total_count = total_count

    def _log_prob(self, x: Any) -> Any:
        return _log_factorial(x.sum(-1)) - _log_factorial(x).sum(-1) + self._weighted_logs(x)

    def _draw(self, shape: Shape) -> Any:
        return self._one_hot(self._perturbed((self.total_count, *shape)).argmax(-1)).sum(0)

    @property
    def mean(self) -> Any:
        return self.total_count * np.exp(self._log_shares())

    @property
    def variance(self) -> Any:
        return self.mean * (1 - self.mean / self.total_count)


class OneHotCategorical(Multinomial):
    """A class, as a vector with one 1."""

    has_enumerate_support = True

    def __init__(
        self,
        num_events: int,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(num_events, prob, logit, 1, validate_args)

    def enumerate_support(self) -> Any:
        return self._one_hot(Categorical(self.num_events, logit=self.logit).enumerate_support())

    def entropy(self) -> Any:
        return -self._weighted_logs(self.mean)


class RelaxedBernoulli(_Chance):
    """A Bernoulli softened to have a gradient (Maddison et al., 2017).

    Args:
        T: The temperature. The lower, the nearer to 0 or 1.
    """

    has_grad = True
    support = UnitInterval()

    def __init__(
        self,
        T: ArrayLike,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(prob, logit, validate_args, T=T)

    def _log_prob(self, x: Any) -> Any:
        gap = self.logit - self.T * (np.log(x) - np.log1p(-x))
        return np.log(self.T / (x * (1 - x))) + gap - 2 * softplus(gap)

    def _draw(self, shape: Shape) -> Any:
        u = self._uniform(shape)
        return npx.sigmoid((self.logit + np.log(u) - np.log1p(-u)) / self.T)


class RelaxedOneHotCategorical(_Classes):
    """A OneHotCategorical softened to have a gradient.

    Args:
        T: The temperature. The lower, the nearer to one 1.
    """

    has_grad = True
    support = Simplex()

    def __init__(
        self,
        T: ArrayLike,
        num_events: Any,
        prob: ArrayLike | None = None,
        logit: ArrayLike | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(num_events, prob, logit, validate_args, event_dim=1, T=T)

    def _log_prob(self, x: Any) -> Any:
        scores = npx.log_softmax(self._log_shares() - self.T[..., None] * np.log(x))
        scale = math.lgamma(self.num_events) + (self.num_events - 1) * np.log(self.T)
        return scale + (scores - np.log(x)).sum(-1)

    def _draw(self, shape: Shape) -> Any:
        return npx.softmax(self._perturbed(shape) / self.T[..., None])

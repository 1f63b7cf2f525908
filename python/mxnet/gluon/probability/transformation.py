"""Functions that turn one distribution into another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from ... import numpy as np
from ... import numpy_extension as npx
from ..block import HybridBlock
from .constraint import Constraint, GreaterThanEq, Interval, LessThanEq, Real, Simplex
from .distribution import softplus, sum_last

if TYPE_CHECKING:
    from ..._typing import ArrayLike

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "ComposeTransform",
    "ExpTransform",
    "PowerTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "TransformBlock",
    "Transformation",
    "biject_to",
    "transform_to",
]


class Transformation:
    """A function of samples. A subclass defines ``_forward_compute`` and ``_inverse_compute``."""

    bijective = False
    # How many last axes it mixes.
    event_dim = 0
    # 1 if it rises, and -1 if it falls.
    sign: Any

    def __call__(self, x: Any) -> Any:
        return self._forward_compute(x)

    def _forward_compute(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _forward_compute")

    def _inverse_compute(self, y: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    @property
    def inv(self) -> Transformation:
        """The inverse function."""
        return _Inverse(self)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        """Return the logarithm of the factor by which it stretches volumes.

        Args:
            x: The points.
            y: What it takes them to.
        """
        raise NotImplementedError(f"{type(self).__name__} has no log_det_jacobian")


class _Inverse(Transformation):
    def __init__(self, other: Transformation) -> None:
        self._other, self.bijective, self.event_dim = other, other.bijective, other.event_dim

    @property
    def sign(self) -> Any:
        return self._other.sign

    def _forward_compute(self, x: Any) -> Any:
        return self._other._inverse_compute(x)

    def _inverse_compute(self, y: Any) -> Any:
        return self._other(y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return -self._other.log_det_jacobian(y, x)


class TransformBlock(Transformation, HybridBlock):
    """A Transformation that has parameters."""


class ComposeTransform(Transformation):
    """Applies several in turn.

    Args:
        parts: The list of them.
    """

    def __init__(self, parts: Sequence[Transformation]) -> None:
        self._parts = list(parts)
        self.bijective = all(part.bijective for part in parts)
        self.event_dim = max((part.event_dim for part in parts), default=0)

    @property
    def sign(self) -> Any:
        """1 where it rises, and -1 where it falls."""
        return math.prod(part.sign for part in self._parts)

    def _forward_compute(self, x: Any) -> Any:
        return reduce(lambda value, part: part(value), self._parts, x)

    def _inverse_compute(self, y: Any) -> Any:
        return reduce(lambda value, part: part.inv(value), self._parts[::-1], y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        total = sum_last(np.zeros_like(x), self.event_dim)
        for part in self._parts:
            source, x = x, part(x)
            total = total + sum_last(
                part.log_det_jacobian(source, x), self.event_dim - part.event_dim
            )
        return total


class ExpTransform(Transformation):
    """``exp(x)``."""

    bijective = True
    sign = 1

    def _forward_compute(self, x: Any) -> Any:
        return np.exp(x)

    def _inverse_compute(self, y: Any) -> Any:
        return np.log(y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return x


class AffineTransform(Transformation):
    """``loc + scale * x``.

    Args:
        loc: The shift.
        scale: The factor.
        event_dim: The number of last axes that make one sample.
    """

    bijective = True

    def __init__(self, loc: ArrayLike, scale: ArrayLike, event_dim: int = 0) -> None:
        self._loc, self._scale, self.event_dim = loc, scale, event_dim

    @property
    def sign(self) -> Any:
        """1 where it rises, and -1 where it falls."""
        return np.sign(self._scale)

    def _forward_compute(self, x: Any) -> Any:
        return self._loc + self._scale * x

    def _inverse_compute(self, y: Any) -> Any:
        return (y - self._loc) / self._scale

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return sum_last(np.log(abs(self._scale * np.ones_like(y))), self.event_dim)


class PowerTransform(Transformation):
    """``x ** exponent``, for positive numbers.

    Args:
        exponent: The power.
    """

    bijective = True

    def __init__(self, exponent: Any) -> None:
        self._exponent = exponent

    @property
    def sign(self) -> Any:
        """1 where it rises, and -1 where it falls."""
        return np.sign(self._exponent)

    def _forward_compute(self, x: Any) -> Any:
        return x**self._exponent

    def _inverse_compute(self, y: Any) -> Any:
        return y ** (1 / self._exponent)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return np.log(abs(self._exponent * y / x))


class SigmoidTransform(Transformation):
    """The logistic function."""

    bijective = True
    sign = 1

    def _forward_compute(self, x: Any) -> Any:
        return npx.sigmoid(x)

    def _inverse_compute(self, y: Any) -> Any:
        return np.log(y) - np.log1p(-y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        return -softplus(x) - softplus(-x)


class SoftmaxTransform(Transformation):
    """``softmax`` along the last axis."""

    event_dim = 1

    def _forward_compute(self, x: Any) -> Any:
        return npx.softmax(x)

    def _inverse_compute(self, y: Any) -> Any:
        return np.log(y)


class AbsTransform(Transformation):
    """``abs(x)``."""

    def _forward_compute(self, x: Any) -> Any:
        return abs(x)

    def _inverse_compute(self, y: Any) -> Any:
        return y


def biject_to(constraint: Constraint) -> Transformation:
    """Return an invertible function from the real numbers onto an interval.

    Args:
        constraint: The interval.
    """
    if not isinstance(constraint, Interval) or constraint._is_whole:
        raise NotImplementedError(f"there is no bijection onto {constraint}")
    low, high = constraint._lower_bound, constraint._upper_bound
    if isinstance(constraint, Real):
        return ComposeTransform([])
    if isinstance(constraint, GreaterThanEq):
        return ComposeTransform([ExpTransform(), AffineTransform(low, 1)])
    if isinstance(constraint, LessThanEq):
        return ComposeTransform([ExpTransform(), AffineTransform(high, -1)])
    return ComposeTransform([SigmoidTransform(), AffineTransform(low, high - low)])


def transform_to(constraint: Constraint) -> Transformation:
    """Like ``biject_to``, and also onto the simplex.

    Args:
        constraint: The interval, or the simplex.
    """
    return SoftmaxTransform() if isinstance(constraint, Simplex) else biject_to(constraint)

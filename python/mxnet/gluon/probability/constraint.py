"""The sets in which parameters and samples must lie."""

import math
from typing import Any

from ... import numpy as np


class Constraint:
    """A set. A subclass defines ``holds``."""

    def holds(self, value: Any) -> Any:
        """Return an array of booleans."""
        raise NotImplementedError(f"{type(self).__name__} must define holds")

    def check(self, value: Any) -> Any:
        """Return the value, or raise ValueError if a part of it is outside."""
        if not self.holds(np.asarray(value)).all():
            raise ValueError(f"Constraint violated: {value} is not {self}")
        return value

    def __str__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, vars(self).values()))})"


class Interval(Constraint):
    """From one bound to another, both included."""

    _has_ends, _is_whole = (True, True), False

    def __init__(self, lower_bound: Any, upper_bound: Any) -> None:
        self._lower_bound, self._upper_bound = lower_bound, upper_bound

    def holds(self, value: Any) -> Any:
        above = value >= self._lower_bound if self._has_ends[0] else value > self._lower_bound
        below = value <= self._upper_bound if self._has_ends[1] else value < self._upper_bound
        return above & below & (value % 1 == 0) if self._is_whole else above & below


class OpenInterval(Interval):
    _has_ends = False, False


class HalfOpenInterval(Interval):
    _has_ends = True, False


class GreaterThanEq(Interval):
    def __init__(self, lower_bound: Any) -> None:
        super().__init__(lower_bound, math.inf)


class GreaterThan(GreaterThanEq):
    _has_ends = False, True


class LessThanEq(Interval):
    def __init__(self, upper_bound: Any) -> None:
        super().__init__(-math.inf, upper_bound)


class LessThan(LessThanEq):
    _has_ends = True, False


class IntegerInterval(Interval):
    _is_whole = True


class IntegerOpenInterval(OpenInterval):
    _is_whole = True


class IntegerHalfOpenInterval(HalfOpenInterval):
    _is_whole = True


class IntegerGreaterThan(GreaterThan):
    _is_whole = True


class IntegerGreaterThanEq(GreaterThanEq):
    _is_whole = True


class IntegerLessThan(LessThan):
    _is_whole = True


class IntegerLessThanEq(LessThanEq):
    _is_whole = True


class Real(Interval):
    def __init__(self) -> None:
        super().__init__(-math.inf, math.inf)


class Boolean(IntegerInterval):
    def __init__(self) -> None:
        super().__init__(0, 1)


class UnitInterval(Interval):
    def __init__(self) -> None:
        super().__init__(0, 1)


class Positive(GreaterThan):
    def __init__(self) -> None:
        super().__init__(0)


class NonNegative(GreaterThanEq):
    def __init__(self) -> None:
        super().__init__(0)


class PositiveInteger(IntegerGreaterThan):
    def __init__(self) -> None:
        super().__init__(0)


class NonNegativeInteger(IntegerGreaterThanEq):
    def __init__(self) -> None:
        super().__init__(0)


class Simplex(Constraint):
    """Vectors of shares that add up to 1."""

    def holds(self, value: Any) -> Any:
        return (value >= 0).all(-1) & (abs(value.sum(-1) - 1) < 1e-5)


class LowerTriangular(Constraint):
    def holds(self, value: Any) -> Any:
        return (np.tril(value) == value).all((-2, -1))


class LowerCholesky(LowerTriangular):
    def holds(self, value: Any) -> Any:
        return super().holds(value) & (np.linalg.diagonal(value) > 0).all(-1)


class PositiveDefinite(Constraint):
    def holds(self, value: Any) -> Any:
        is_symmetric = (abs(value - value.mT) <= 1e-5 * (1 + abs(value))).all((-2, -1))
        return is_symmetric & (np.linalg.eigvalsh(value) > 0).all(-1)

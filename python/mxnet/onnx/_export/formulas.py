"""Recovering how a number follows from dynamic sizes, given its value in each sample."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, permutations
from operator import truediv
from typing import Any

import numpy as np

from .sizes import Size, Varying, each, values_of

_HIGHEST_DEGREE = 4
_LARGEST_STRIDE = 64
_TERMS_TO_PAIR = 24


@dataclass(frozen=True)
class Term:
    """An ONNX operator, folded over sizes."""

    operator: str
    operands: tuple[Size, ...]
    values: tuple[int, ...]


@dataclass(frozen=True)
class Formula:
    """((the sum of weight * term) + offset) / divisor, rounded down; or the sum to a power."""

    terms: tuple[tuple[Any, Term], ...]
    offset: Any
    divisor: int = 1
    power: float = 1


def _terms(sizes: Sequence[Varying], bounds: Sequence[int] = ()) -> list[Term]:
    """The simplest come first."""
    recipes: list[tuple[str, Any, tuple[Size, ...]]] = [
        ("Mul", lambda *factors: math.prod(factors), factors)
        for degree in range(1, _HIGHEST_DEGREE + 1)
        for factors in combinations_with_replacement(sizes, degree)
    ]
    pairs: list[tuple[Size, ...]] = [*combinations(sizes, 2)]
    pairs += [(size, bound) for size in sizes for bound in bounds]
    recipes += [(name, pick, pair) for pair in pairs for name, pick in (("Min", min), ("Max", max))]
    terms = (Term(name, given, values_of(each(rule, *given))) for name, rule, given in recipes)
    return [term for term in terms if len(term.values) > 1]


def _slope(term: Term, values: Sequence[Any]) -> tuple[Any, int]:
    """The rise and the run between the farthest samples."""
    (left, low), *_, (right, high) = sorted(zip(term.values, values, strict=True))
    return high - low, right - left


def _linear(term: Term, values: Sequence[int], weight: int, divisor: int) -> Formula | None:
    rests = [value * divisor - weight * x for x, value in zip(term.values, values, strict=True)]
    spread = max(rests) - min(rests)
    # Either nothing is rounded away, or the samples show enough remainders to fix the offset.
    if spread == 0 or (spread == divisor - 1 and min(values) >= 0):
        return Formula(((weight, term),), max(rests), divisor)
    return None


def _sum_of_two(first: Term, second: Term, values: Sequence[int]) -> Formula | None:
    columns = np.array([first.values, second.values, [1] * len(values)], float).T
    a, b, c = map(round, np.linalg.lstsq(columns, np.array(values, float), rcond=None)[0].tolist())
    samples = zip(first.values, second.values, values, strict=True)
    fits = all(a * x + b * y + c == value for x, y, value in samples)
    return Formula(((a, first), (b, second)), c) if fits else None


def _candidates(values: Sequence[int], sizes: Sequence[Varying]) -> Iterator[Formula | None]:
    terms = _terms(sizes, (min(values), max(values)))
    for term in terms:
        slope = Fraction(*_slope(term, values))
        yield _linear(term, values, slope.numerator, slope.denominator)
    for first, second in combinations(terms[:_TERMS_TO_PAIR], 2):
        yield _sum_of_two(first, second, values)
    for divisor in range(2, _LARGEST_STRIDE + 1):
        for term in terms[: len(sizes)]:
            rise, run = _slope(term, values)
            yield _linear(term, values, round(rise * divisor / run), divisor)


def for_integer(number: Varying, sizes: Sequence[Varying]) -> Formula | None:
    return next(filter(None, _candidates(number.values, sizes)), None)


def for_real(number: Varying, sizes: Sequence[Varying]) -> Formula | None:
    """Finds such numbers as 1 / count, 1 / sqrt(length) and height / width."""
    actual = np.array(number.values, float)
    ratios = (
        Term("Div", pair, values_of(each(truediv, *pair)))
        for pair in permutations(sizes, 2)
        if 0 not in pair[1].values
    )
    terms = _terms(sizes) + [ratio for ratio in ratios if len(ratio.values) > 1]
    for power in (1, -1, 0.5, -0.5):
        with np.errstate(all="ignore"):
            bases = actual ** (1 / power)
            for term in terms:
                rise, run = _slope(term, bases.tolist())
                scaled = np.array(term.values, float) * (rise / run)
                for offset in (0.0, float((bases - scaled)[scaled.argmin()])):
                    if np.allclose((scaled + offset) ** power, actual, rtol=1e-9, atol=0):
                        return Formula(((rise / run, term),), offset, power=power)
    return None

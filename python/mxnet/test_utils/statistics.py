"""Checks of a sampler's distribution. A ``generator`` takes a count, and returns numbers.

Args:
    generator: A function from a count to so many samples.
    mu, sigma: The right mean and standard deviation.
    nsamples: How many to draw.
    ppf: The quantile function.
    nbuckets: The number of intervals.
    buckets, probs: The values or intervals, and the right probability of each.
    nrepeat, success_rate: How often to test, and the share of the tests that must pass.
    alpha: The p-value above which one passes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._docstrings import explain_functions

__all__ = [
    "chi_square_check",
    "gen_buckets_probs_with_ppf",
    "mean_check",
    "var_check",
    "verify_generator",
]

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Return equally likely intervals and their probabilities, from a quantile function."""
    buckets = [(ppf(i / nbuckets), ppf((i + 1) / nbuckets)) for i in range(nbuckets)]
    return buckets, [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Return whether the sample's mean is within three standard errors of ``mu``."""
    return bool(abs(np.mean(generator(nsamples)) - mu) < 3 * sigma / np.sqrt(nsamples))


def var_check(generator: Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Return whether a normal sample's variance is within three standard errors of its own."""
    error = np.var(generator(nsamples), ddof=1) / sigma**2 - 1
    return bool(abs(error) < 3 * np.sqrt(2 / (nsamples - 1)))


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, Any, Any]:
    """Return the p-value of Pearson's test, and the observed and expected counts. It needs SciPy.

    A bucket is a value, or an interval (low, high) without its upper end.
    """
    from scipy.stats import chi2

    samples = np.asarray(generator(nsamples))
    observed = np.array(
        [
            np.count_nonzero((samples >= b[0]) & (samples < b[1]) if np.ndim(b) else samples == b)
            for b in buckets
        ]
    )
    expected = nsamples * np.asarray(probs, float)
    statistic = ((observed - expected) ** 2 / expected).sum()
    return float(chi2.sf(statistic, len(buckets) - 1)), observed, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """Check that enough repeats of ``chi_square_check`` exceed ``alpha``. Return the p-values."""
    checks = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    p_values = [p for p, _, _ in checks]
    if sum(p > alpha for p in p_values) < nrepeat * success_rate:
        raise AssertionError(
            f"the p-values {p_values} are too low. The counts of the last sample were "
            f"{checks[-1][1]}, where {checks[-1][2]} were expected."
        )
    return p_values


explain_functions(globals())

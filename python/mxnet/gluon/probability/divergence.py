"""Kullback-Leibler divergences. Most are a cross-entropy in closed form, less the entropy."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy import euler_gamma

from ... import numpy as np
from ... import numpy_extension as npx
from ..._docstrings import shares_arguments
from . import continuous as c
from . import discrete as d
from .derived import Independent
from .distribution import sum_last, times_log
from .multivariate import Dirichlet, MultivariateNormal

if TYPE_CHECKING:
    from .distribution import Distribution

Rule = Callable[[Any, Any], Any]

_RULES: dict[tuple[type, type], Rule] = {}


def register_kl(typeP: type, typeQ: type) -> Callable[[Rule], Rule]:
    """Decorate the function that ``kl_divergence`` calls for two kinds of distribution.

    Args:
        typeP, typeQ: The two classes.
    """

    def register(rule: Rule) -> Rule:
        _RULES[typeP, typeQ] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    """Return the mean of ``p.log_prob - q.log_prob`` under ``p``.

    Args:
        p, q: The two distributions.
    """
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _RULES:
            return _RULES[pair](p, q)
    names = f"{type(p).__name__} and {type(q).__name__}"
    raise NotImplementedError(f"there is no formula for {names}. Use empirical_kl or register_kl.")


@shares_arguments(kl_divergence)
def empirical_kl(p: Distribution, q: Distribution, n_samples: int = 1) -> Any:
    """Estimate ``kl_divergence`` from samples of ``p``.

    Args:
        n_samples: How many to draw.
    """
    samples = p.sample_n(n_samples)
    return (p.log_prob(samples) - q.log_prob(samples)).mean(0)


@register_kl(c.Normal, c.Normal)
@register_kl(c.Uniform, c.Normal)
@register_kl(c.Exponential, c.Normal)
@register_kl(c.HalfNormal, c.HalfNormal)
def _to_normal(p: Any, q: Any) -> Any:
    return p.variance / (2 * q.scale**2) - q.log_prob(p.mean) - p.entropy()


@register_kl(c.Exponential, c.Exponential)
@register_kl(d.Bernoulli, d.Bernoulli)
@register_kl(d.Geometric, d.Geometric)
def _to_linear(p: Any, q: Any) -> Any:
    """The logarithm of q's density is linear in the sample."""
    return -q._log_prob(p.mean) - p.entropy()


@register_kl(d.Categorical, d.Categorical)
@register_kl(d.OneHotCategorical, d.OneHotCategorical)
def _classes(p: Any, q: Any) -> Any:
    return -q._weighted_logs(np.exp(p._log_shares())) - p.entropy()


@register_kl(d.Binomial, d.Binomial)
def _binomial(p: Any, q: Any) -> Any:
    if (p.n != q.n).any():
        raise NotImplementedError("there is no formula for Binomials that differ in n")
    hits, misses = p.mean, p.n - p.mean
    return p._log_chance(hits, misses) - q._log_chance(hits, misses)


@register_kl(d.Poisson, d.Poisson)
def _poisson(p: Any, q: Any) -> Any:
    return times_log(p.rate, p.rate / q.rate) - p.rate + q.rate


@register_kl(c.Uniform, c.Uniform)
def _uniform(p: Any, q: Any) -> Any:
    return np.where((q.low <= p.low) & (p.high <= q.high), q.entropy() - p.entropy(), math.inf)


@register_kl(c.Cauchy, c.Cauchy)
def _cauchy(p: Any, q: Any) -> Any:
    return np.log(((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2) / (4 * p.scale * q.scale))


@register_kl(c.Laplace, c.Laplace)
def _laplace(p: Any, q: Any) -> Any:
    gap = abs(p.loc - q.loc)
    return (gap + p.scale * np.exp(-gap / p.scale)) / q.scale + np.log(q.scale / p.scale) - 1


@register_kl(c.Pareto, c.Pareto)
def _pareto(p: Any, q: Any) -> Any:
    geometric_mean = p.scale * np.exp(1 / p.alpha)
    return np.where(p.scale >= q.scale, -q._log_prob(geometric_mean) - p.entropy(), math.inf)


def _to_gumbel(p: Any, q: Any, log_moment: Any) -> Any:
    """``log_moment`` is the logarithm of the mean of exp(-x / q.scale) under p."""
    linear = (p.mean - q.loc) / q.scale + np.log(q.scale)
    return linear + np.exp(log_moment + q.loc / q.scale) - p.entropy()


@register_kl(c.Gumbel, c.Gumbel)
def _gumbel(p: Any, q: Any) -> Any:
    return _to_gumbel(p, q, npx.gammaln(1 + p.scale / q.scale) - p.loc / q.scale)


@register_kl(c.Uniform, c.Gumbel)
def _uniform_gumbel(p: Any, q: Any) -> Any:
    width = (p.high - p.low) / q.scale
    return _to_gumbel(p, q, np.log(-np.expm1(-width) / width) - p.low / q.scale)


@register_kl(c.Exponential, c.Gumbel)
def _exponential_gumbel(p: Any, q: Any) -> Any:
    return _to_gumbel(p, q, -np.log1p(p.scale / q.scale))


@register_kl(c.Gamma, c.Gamma)
@register_kl(c.Exponential, c.Gamma)
def _to_gamma(p: Any, q: Any) -> Any:
    unit_mean_log = npx.digamma(p.shape) if isinstance(p, c.Gamma) else -euler_gamma
    mean_log = unit_mean_log + np.log(p.scale)
    normalizer = npx.gammaln(q.shape) + q.shape * np.log(q.scale)
    return normalizer - (q.shape - 1) * mean_log + p.mean / q.scale - p.entropy()


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Any, q: Any) -> Any:
    return q._log_normalizer() - ((q.alpha - 1) * p._mean_logs()).sum(-1) - p.entropy()


@register_kl(c.Beta, c.Beta)
def _beta(p: Any, q: Any) -> Any:
    return _dirichlet(
        *(Dirichlet(np.stack(np.broadcast_arrays(x.alpha, x.beta), -1)) for x in (p, q))
    )


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: Any, q: Any) -> Any:
    spread = np.square(q._whitened(p.scale_tril)).sum((-2, -1))
    return spread / 2 - q.log_prob(p.loc) - p.entropy()


@register_kl(Independent, Independent)
def _independent(p: Any, q: Any) -> Any:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("there is no formula for Independents of different ranks")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)

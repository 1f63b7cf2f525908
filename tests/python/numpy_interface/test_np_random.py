"""mx.np.random against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import mxnet as mx
from mxnet import npx
from mxnet.numpy import random

COUNT = 20_000


@pytest.mark.parametrize("as_arrays", [False, True])
@pytest.mark.parametrize(
    ("draw", "parameters", "expected"),
    [
        (random.uniform, (1, 3), stats.uniform(1, 2)),
        (npx.random.uniform_n, (1, 3), stats.uniform(1, 2)),
        (random.normal, (1, 3), stats.norm(1, 3)),
        (npx.random.normal_n, (1, 3), stats.norm(1, 3)),
        (random.lognormal, (0, 0.5), stats.lognorm(0.5)),
        (random.gamma, (0.5, 2), stats.gamma(0.5, scale=2)),
        (random.beta, (2, 5), stats.beta(2, 5)),
        (random.chisquare, (3,), stats.chi2(3)),
        (random.gumbel, (1, 2), stats.gumbel_r(1, 2)),
        (random.laplace, (1, 2), stats.laplace(1, 2)),
        (random.logistic, (1, 2), stats.logistic(1, 2)),
        (random.exponential, (2,), stats.expon(scale=2)),
        (random.rayleigh, (2,), stats.rayleigh(scale=2)),
        (random.weibull, (2,), stats.weibull_min(2)),
        (random.pareto, (3,), stats.lomax(3)),
        (random.power, (3,), stats.powerlaw(3)),
    ],
)
def test_distributions(draw, parameters, expected, as_arrays):
    npx.random.seed(0)
    drawn = draw(*(map(mx.np.array, parameters) if as_arrays else parameters), COUNT)
    assert (drawn.shape, drawn.dtype) == ((COUNT,), np.float32)
    assert stats.kstest(drawn.asnumpy(), expected.cdf).pvalue > 1e-3


def test_counts_follow_their_chances():
    npx.random.seed(0)
    chances = [0.2, 0.5, 0.3]
    for counts, expected in [
        (random.multinomial(COUNT // 4, chances, 4).sum(0), chances),
        (random.multinomial(COUNT, mx.np.array(chances)), chances),
        (mx.np.bincount(random.choice(3, COUNT, p=chances)), chances),
        (mx.np.bincount(random.choice(4, COUNT)), [0.25] * 4),
        (mx.np.bincount(npx.random.bernoulli(0.3, size=COUNT, dtype="int32")), [0.7, 0.3]),
        (mx.np.bincount(npx.random.bernoulli(logit=0, size=COUNT, dtype="int32")), [0.5, 0.5]),
    ]:
        assert stats.chisquare(counts.asnumpy(), np.multiply(expected, COUNT)).pvalue > 1e-3


def test_correlated_vectors():
    npx.random.seed(0)
    mean, covariance = [1, -2], [[2, 1], [1, 3]]
    drawn = random.multivariate_normal(mx.np.array(mean), mx.np.array(covariance), COUNT).asnumpy()
    np.testing.assert_allclose(drawn.mean(0), mean, atol=0.06)
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.15)


@pytest.mark.parametrize("scale", [-1, mx.np.array([1, -1])])
def test_a_parameter_out_of_range_is_named(scale):
    with pytest.raises(ValueError, match="scale must be at least 0"):
        random.normal(0, scale).asnumpy()

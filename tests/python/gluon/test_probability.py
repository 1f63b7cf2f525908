"""gluon.probability, beside SciPy."""

import numpy
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import mxnet as mx
from mxnet import autograd, np
from mxnet.gluon import nn
from mxnet.gluon import probability as P

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COV = [[2, 0.5], [0.5, 1]]
CASES = {
    "Normal(1, 2)": stats.norm(1, 2),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "Gumbel(1, 2)": stats.gumbel_r(1, 2),
    "Uniform(1, 3)": stats.uniform(1, 2),
    "Exponential(2)": stats.expon(0, 2),
    "HalfNormal(2)": stats.halfnorm(0, 2),
    "HalfCauchy(2)": stats.halfcauchy(0, 2),
    "Weibull(3, 2)": stats.weibull_min(3, 0, 2),
    "Pareto(5, 2)": stats.pareto(5, 0, 2),
    "Gamma(3, 2)": stats.gamma(3, 0, 2),
    "Chi2(3)": stats.chi2(3),
    "Beta(3, 2)": stats.beta(3, 2),
    "StudentT(5, 1, 2)": stats.t(5, 1, 2),
    "FisherSnedecor(4, 9)": stats.f(4, 9),
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Bernoulli(logit=0)": stats.bernoulli(0.5),
    "Binomial(37, 0.3)": stats.binom(37, 0.3),
    "Geometric(0.3)": stats.geom(0.3, -1),
    "Poisson(3)": stats.poisson(3),
    "NegativeBinomial(4, 0.3)": stats.nbinom(4, 0.7),
    "Categorical(3, [0.2, 0.3, 0.5])": stats.rv_discrete(values=([0, 1, 2], [0.2, 0.3, 0.5])),
    "TransformedDistribution(Normal(), [AffineTransform(0, -2), ExpTransform()])": stats.lognorm(2),
}
OTHERS = """Normal(0, 3); Laplace(0, 3); Cauchy(0, 3); Gumbel(0, 3); Uniform(0, 4); Exponential(3)
    HalfNormal(3); Pareto(3, 1); Gamma(2, 3); Beta(2, 4); Bernoulli(logit=1); Binomial(37, 0.4)
    Geometric(0.4); Poisson(2); Categorical(3, logit=[1, 0, 2])"""


def make(text):
    return eval(text, vars(P) | {"COV": np.array(COV)})


def log_density(distribution, x):
    return getattr(distribution, "logpmf" if hasattr(distribution, "pmf") else "logpdf")(x)


@pytest.mark.parametrize("text", CASES)
def test_one_number(text):
    ours, theirs = make(text), CASES[text]
    shares = numpy.array([0.1, 0.4, 0.8])
    places = theirs.ppf(shares)
    assert_allclose(
        ours.log_prob(np.array(places, "float32")), log_density(theirs, places), atol=1e-4
    )
    for name, expected in [
        ("mean", theirs.mean()),
        ("variance", theirs.var()),
        ("entropy()", theirs.entropy()),
        ("cdf(np.array(places, 'float32'))", shares),
        ("icdf(np.array(shares, 'float32'))", places),
    ]:
        try:
            assert_allclose(eval(f"ours.{name}"), expected, rtol=1e-4, err_msg=name)
        except NotImplementedError:
            assert name != "mean" or text.startswith(("Categorical", "Transformed"))
    mx.random.seed(0)
    samples = ours.sample_n(20000).asnumpy()
    assert_allclose([(samples <= x).mean() for x in places], theirs.cdf(places), atol=0.015)


def test_each_divergence_is_its_integral():
    checked = 0
    for text, theirs in CASES.items():
        for other in OTHERS.replace("\n", ";").split(";"):
            p, q = make(text), make(other.strip())
            try:
                ours = P.kl_divergence(p, q).item()
            except NotImplementedError:
                continue
            if hasattr(theirs, "pmf"):
                x = numpy.arange(theirs.ppf(1 - 1e-9) + 1)
                expected = theirs.pmf(x) @ (theirs.logpmf(x) - q.log_prob(x).asnumpy())
            else:
                u = (1 + numpy.tanh(numpy.linspace(-9, 9, 2001))) / 2
                x = theirs.ppf(u)
                expected = integrate.simpson(theirs.logpdf(x) - q.log_prob(x).asnumpy(), x=u)
            assert ours == pytest.approx(expected, abs=1e-3), (text, other)
            checked += 1
    assert checked >= 21


@pytest.mark.parametrize(
    ("text", "theirs", "other"),
    [
        ("Dirichlet([1, 2, 3])", stats.dirichlet([1, 2, 3]), "Dirichlet([2, 2, 2])"),
        (
            "MultivariateNormal([1, 2], COV)",
            stats.multivariate_normal([1, 2], COV),
            "MultivariateNormal([1, 1], precision=COV)",
        ),
        (
            "Independent(Normal([1, 2]), 1)",
            stats.multivariate_normal([1, 2]),
            "Independent(Normal([1, 1]), 1)",
        ),
        (
            "OneHotCategorical(2, [0.3, 0.7])",
            stats.multinomial(1, [0.3, 0.7]),
            "OneHotCategorical(2, [0.5, 0.5])",
        ),
        ("Multinomial(2, [0.3, 0.7], None, 5)", stats.multinomial(5, [0.3, 0.7]), None),
    ],
)
def test_vectors(text, theirs, other):
    mx.random.seed(0)
    ours, reference = make(text), theirs.rvs(20000, random_state=0).reshape(20000, -1)
    samples = ours.sample_n(20000).asnumpy()
    assert_allclose(
        ours.log_prob(reference[:3]), [log_density(theirs, x) for x in reference[:3]], 1e-4
    )
    assert_allclose(numpy.cov(samples.T), numpy.cov(reference.T), atol=0.06)
    for mean in samples.mean(0), ours.mean:
        assert_allclose(mean, reference.mean(0), atol=0.04)
    assert_allclose(ours.variance, reference.var(0), atol=0.06)
    if other:
        assert_allclose(ours.entropy(), theirs.entropy(), 1e-5)
        estimate = P.empirical_kl(ours, make(other), 20000)
        assert_allclose(P.kl_divergence(ours, make(other)), estimate, rtol=0.05)


def test_relaxed_densities_add_up_to_the_share_of_samples():
    mx.random.seed(0)
    x = numpy.linspace(0.2, 0.7, 101)
    one, two = P.RelaxedBernoulli(0.5, 0.3), P.RelaxedOneHotCategorical(0.5, 2, [0.3, 0.7])
    for density, samples in [
        (one.pdf(x), one.sample_n(20000)),
        (two.pdf(numpy.stack([x, 1 - x], -1)), two.sample_n(20000)[:, 0]),
    ]:
        share = ((samples > 0.2) & (samples < 0.7)).mean().item()
        assert integrate.simpson(density.asnumpy(), x=x) == pytest.approx(share, abs=0.01)


def test_shapes_of_batches():
    classes = P.Categorical(3, logit=np.zeros((2, 3)))
    assert (classes.sample().shape, classes.sample((4, 2)).shape) == ((2,), (4, 2))
    assert classes.broadcast_to((5, 2)).sample_n(4).shape == (4, 5, 2)
    assert classes.enumerate_support().tolist() == [[0, 0], [1, 1], [2, 2]]


def test_constraints():
    with pytest.raises(ValueError, match="Positive"):
        P.Normal(0, -1, validate_args=True)
    with pytest.raises(ValueError, match="NonNegativeInteger"):
        P.Poisson(1, validate_args=True).log_prob(0.5)
    assert P.biject_to(P.constraint.Interval(2, 6))(np.zeros(1)).item() == 4


class Variational(P.StochasticBlock):
    @P.StochasticBlock.collectLoss
    def forward(self, x):
        posterior = P.Normal(x, 1e-6)
        self.add_loss(P.kl_divergence(P.Normal(x, 1), P.Normal(0, 1)))
        return posterior.sample()


@pytest.mark.parametrize("hybridize", [False, True])
def test_losses_and_samples_pass_gradients(hybridize):
    net = P.StochasticSequential()
    net.add(nn.Activation("relu"), Variational())
    net.hybridize(hybridize)
    for value in 2, 3:
        (x := np.array([value])).attach_grad()
        with autograd.record():
            total = net(x) + net.losses[0][0]
        total.backward()
        assert_allclose([total.item(), x.grad.item()], [value + value**2 / 2, 1 + value], 1e-5)

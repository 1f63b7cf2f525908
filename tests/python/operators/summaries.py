"""Densities, and operators that summarize or test whole arrays."""

import numpy as np
from scipy import special, stats

from .case import DOUBLE, Case, Given, Refusal, positive, real

COUNTS = Given([[0, 1, 4], [2, 0, 3]])
SAMPLE = positive(2, 3)
CHANCE = real(2, low=0.2, high=0.8)


def density(name, inputs, log_density, order=1, is_log=True):
    def reference(sample, *parameters):
        logarithm = log_density(sample, *(p[:, None] for p in parameters))
        return logarithm if is_log else np.exp(logarithm)

    return Case(f"_random_pdf_{name}", inputs, reference, {"is_log": is_log}, DOUBLE, order=order)


def dirichlet(x, alpha):
    # SciPy's own refuses the points off the simplex that differences step to.
    constant = special.gammaln(alpha.sum(-1)) - special.gammaln(alpha).sum(-1)
    return constant + special.xlogy(alpha - 1, x).sum(-1)


def summary(name, inputs, reference, output_dtypes, **attributes):
    return Case(name, inputs, reference, attributes, ("float32",), output_dtypes, order=0)


SPREAD = Given([-1, 0, 0.5, 1, 1.5, 3, 4, np.nan])
FINITE = Given([1, 3e38])

CASES = [
    density(
        "uniform",
        [Given([[0.5], [0.25]]), real(2, low=-1, high=0), positive(2)],
        lambda x, a, b: stats.uniform.logpdf(x, a, b - a),
    ),
    density("normal", [SAMPLE, real(2), positive(2)], stats.norm.logpdf, is_log=False),
    density("exponential", [SAMPLE, positive(2)], lambda x, r: stats.expon.logpdf(x, scale=1 / r)),
    density(
        "gamma",
        [SAMPLE, positive(2), positive(2)],
        lambda x, a, r: stats.gamma.logpdf(x, a, scale=1 / r),
    ),
    density("poisson", [COUNTS, positive(2)], stats.poisson.logpmf),
    density("negative_binomial", [COUNTS, positive(2), CHANCE], stats.nbinom.logpmf),
    density(
        "generalized_negative_binomial",
        [COUNTS, positive(2), CHANCE],
        lambda x, m, a: stats.nbinom.logpmf(x, 1 / a, 1 / (1 + m * a)),
        0,
    ),
    density("dirichlet", [real(2, 3, 2, low=0.2, high=0.8), positive(2, 2)], dirichlet),
    Case(
        "moments",
        [real(2, 3, 4)],
        lambda x: [x.mean((0, 2)), x.var((0, 2))],
        {"axes": (0, 2)},
        DOUBLE,
        order=1,
    ),
    summary(
        "_histogram",
        [SPREAD],
        lambda x: list(np.histogram(x, 3, (0, 3))),
        ("int64", None),
        bin_cnt=3,
        range=(0, 3),
    ),
    summary(
        "_histogram",
        [SPREAD, Given([0, 1, 1.25, 4])],
        lambda x, edges: list(np.histogram(x, edges)),
        ("int64", None),
    ),
    summary("all_finite", [FINITE], lambda _: 1, ()),
    summary("all_finite", [SPREAD], lambda _: 0, ()),
    summary("multi_all_finite", [FINITE, SPREAD], lambda *_: 0, ()),
    summary("_contrib_allclose", [SPREAD, SPREAD], lambda *_: 1, ("uint8",)),
    summary("_contrib_allclose", [SPREAD, SPREAD], lambda *_: 0, ("uint8",), equal_nan=False),
    summary(
        "_contrib_allclose", [Given([1, 2]), Given([1, 4])], lambda *_: 1, ("uint8",), rtol=0.5
    ),
    summary(
        "_contrib_allclose", [Given([1, 4]), Given([1, 2])], lambda *_: 0, ("uint8",), rtol=0.5
    ),
]

REFUSALS = [
    Refusal("_random_pdf_poisson", [(2, 3), (3,)], {}, r"lam has shape \(3,\).*needs \(2,\)"),
    Refusal("_histogram", [(2,)], {"bin_cnt": 2, "range": (1, 0)}, "two finite numbers in order"),
    Refusal("all_finite", [(2,)], {"init_output": False}, "needs the function of mx.nd"),
]

"""Random operators, each with the distribution that its output must follow."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .case import Refusal

COUNT = 20000


@dataclass
class Sampler:
    operator: str
    inputs: list
    attributes: dict
    # One for each row of COUNT draws.
    distributions: list
    dtype: str = "float32"
    # The output has a row for each draw, of which only the first element counts.
    first_only: bool = False

    def __str__(self):
        return f"{self.operator}-{self.dtype}"


def drawn(operator, inputs, distributions, **attributes):
    whole = operator.endswith(("randint", "multinomial"))
    dtype = attributes.get("dtype", "int32" if whole else "float32")
    return Sampler(operator, inputs, attributes | {"shape": COUNT}, distributions, dtype)


CHANCES = [[0.1, 0, 0.2, 0.3, 0.15, 0.25, 0], [0, 0.5, 0, 0, 0, 0.25, 0.25]]
ONES = np.ones(COUNT)

CASES = [
    drawn("_random_uniform", [], [stats.uniform(-1, 4)], low=-1, high=3),
    drawn("_random_uniform", [], [stats.uniform()], dtype="float64"),
    *(
        drawn("_random_normal", [], [stats.norm(1, 3)], loc=1, scale=3, dtype=dtype)
        for dtype in ("float16", "float32", "float64")
    ),
    drawn("_random_exponential", [], [stats.expon(scale=0.25)], lam=4),
    drawn("_random_randint", [], [stats.randint(-3, 4)], low=-3, high=4),
    drawn("_random_randint", [], [stats.randint(0, 5)], low=0, high=5, dtype="int64"),
    drawn("_sample_uniform", [[0, 2], [1, 5]], [stats.uniform(), stats.uniform(2, 3)]),
    drawn("_sample_normal", [[0, 2], [1, 5]], [stats.norm(), stats.norm(2, 5)]),
    drawn("_sample_exponential", [[1, 0.5]], [stats.expon(), stats.expon(scale=2)]),
    drawn(
        "_sample_multinomial", [CHANCES], [stats.rv_discrete(values=(range(7), p)) for p in CHANCES]
    ),
    drawn("_random_gamma", [], [stats.gamma(0.3, scale=2)], alpha=0.3, beta=2),
    drawn("_sample_gamma", [[1, 1e6], [3, 1]], [stats.gamma(1, scale=3), stats.gamma(1e6)]),
    drawn("_random_poisson", [], [stats.poisson(3)], lam=3),
    drawn("_sample_poisson", [[0.5, 200]], [stats.poisson(0.5), stats.poisson(200)]),
    drawn("_random_negative_binomial", [], [stats.nbinom(3, 0.4)], k=3, p=0.4),
    drawn("_sample_negative_binomial", [[2], [0.25]], [stats.nbinom(2, 0.25)]),
    drawn("_random_generalized_negative_binomial", [], [stats.nbinom(2, 0.4)], mu=3, alpha=0.5),
    drawn(
        "_sample_generalized_negative_binomial",
        [[3, 2], [0.5, 0]],
        [stats.nbinom(2, 0.4), stats.poisson(2)],
    ),
    Sampler("_random_exponential_like", [ONES], {"lam": 4}, [stats.expon(scale=0.25)]),
    Sampler("_random_gamma_like", [ONES], {"alpha": 4}, [stats.gamma(4)]),
    Sampler("_random_poisson_like", [ONES], {"lam": 4}, [stats.poisson(4)]),
    Sampler("_random_negative_binomial_like", [ONES], {"p": 0.5}, [stats.nbinom(1, 0.5)]),
    Sampler("_random_generalized_negative_binomial_like", [ONES], {}, [stats.nbinom(1, 0.5)]),
    Sampler("_random_uniform_like", [ONES], {"low": 2, "high": 4}, [stats.uniform(2, 2)]),
    Sampler("_random_normal_like", [ONES], {"scale": 2}, [stats.norm(0, 2)]),
    Sampler("_shuffle", [np.arange(COUNT) / COUNT], {}, [stats.uniform()]),
    Sampler(
        "Dropout",
        [ONES * 0.75],
        {"p": 0.25, "mode": "always"},
        [stats.bernoulli(0.75)],
    ),
]

REFUSALS = [
    Refusal("_random_uniform", [], {"dtype": "int32"}, "floating-point type, but is int32"),
    Refusal("_random_randint", [], {"low": 3, "high": 3}, "low is 3 and high is 3"),
    Refusal("_random_randint", [], {"low": 0, "high": 2**40}, "not fit in int32.*dtype='int64'"),
    Refusal("_sample_normal", [(2,), (3,)], {}, r"sigma has shape \(3,\).*needs \(2,\)"),
    Refusal("_sample_multinomial", [(300,)], {"dtype": "uint8"}, "256 outcomes, but data has 300"),
]
